#pragma once

#include <functional>
#include <optional>
#include <span>

#include "reports/live/recorder.h"
#include "transports/groups/fabric.h"
#include "transports/launch/process_context.h"
#include "verify/plan/case.h"
#include "verify/plan/settings.h"
#include "verify/run/case_runner.h"
#include "verify/watch/watchdog.h"

namespace collbench {

/// A run that chooses its cases as it goes. Every rank calls each function.
struct AdaptiveRun {
  /// What the rank's memory must hold, beyond what the planned cases need.
  std::function<std::uint64_t(const Rank&)> bytes = [](const Rank&) { return std::uint64_t{0}; };
  std::function<void(std::span<const Case> planned, Rank&, CaseRunner&, Recorder*)> run;
};

/// What the ranks of one process share for a run.
struct Session {
  const ProcessContext& process;
  std::span<const Case> cases;
  const Settings& settings;
  Setup setup;
  Recorder* recorder;  ///< Null in every process but the first.
  Watchdog& watchdog;
  std::optional<AdaptiveRun> adaptive;  ///< With none, the cases run in order.
  const Fabric& fabric;  ///< Known only in the first process, and without NVLink domains.
};

/// Every process calls this together, and all get the exit code that the results call for. It
/// throws a SharedError if the run cannot begin. A later failure ends the process through the
/// watchdog.
int run_session(const Session& session);

}  // namespace collbench
