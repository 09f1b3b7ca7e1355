#pragma once

#include <optional>
#include <span>

#include "reports/live/recorder.h"
#include "transports/launch/job.h"
#include "verify/plan/case.h"
#include "verify/plan/settings.h"
#include "verify/run/soak.h"
#include "verify/run/watchdog.h"

namespace collbench {

/// What the ranks of one process share for a run.
struct Session {
  const Job& job;
  std::span<const Case> cases;
  const Settings& settings;
  Setup setup;
  Recorder* recorder;  ///< Null in every process but the first.
  Watchdog& watchdog;
  std::optional<SoakPlan> soak;  ///< With this, `cases` is the one whose drift is measured.
};

/// Every process calls this together, and all get the same exit code. It throws a SharedError if
/// the run cannot begin. A later failure ends the process through the watchdog.
int run_session(const Session& session);

}  // namespace collbench
