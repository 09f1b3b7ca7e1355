#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "verify/job/selection.h"
#include "verify/run/preflight.h"
#include "verify/run/session.h"

namespace collbench {

/// What every command that runs collectives takes.
struct RunOptions {
  LaunchOptions launch;
  Expectations expected;
  Settings settings;
  Selection selection;
  std::vector<OutputRequest> outputs;
  Labels labels;
  bool list = false;
  std::string topology;  ///< A path, if one was given.
};

/// Where a job's ranks are, by rank.
struct World {
  std::span<const std::string> hosts;
  std::span<const int> racks;  ///< As `rack_numbers` gives them.
  const Launch& launch;

  /// Most planners need only the hosts.
  operator std::span<const std::string>() const { return hosts; }
};

/// Gives cases for a world. Throws UsageError.
using Planner = std::function<std::vector<Case>(const World&)>;

/// What a kind of job runs, such as a sweep, a soak or a health check.
struct JobKind {
  Planner plan = {};
  Purpose purpose = Purpose::kSweep;
  /// For a job that chooses cases as it goes. Only one process has `is_first`. Throws UsageError.
  std::function<AdaptiveRun(std::span<const std::string> hosts, const Platform&, bool is_first)>
      adaptive = {};
  /// If filters and profiles are meant for those cases and not the planned ones: a sample of them.
  Planner sample = {};
  /// The longest that the run may take after its first calls.
  std::optional<Duration> budget = {};
  std::optional<double> least_mean_busbw = {};
  std::set<std::string> demands = {};  ///< Beyond those that the cases carry.
  /// For a replay on so many ranks.
  std::function<WorkloadSummary(int ranks)> workload = {};
};

/// What a job prints and exits with.
struct Presentation {
  std::function<std::unique_ptr<View>()> view = table_view;
  /// From collbench's own exit codes to the ones that the caller wants.
  std::function<int(ExitStatus)> translate_code = [](ExitStatus status) { return status.code; };
  /// For a view that names the library that failed.
  std::function<void(FailureSource)> note_failure = {};
  /// Whether what libraries print may stay among the view's text, if no report goes there.
  bool shares_standard_output = false;
};

/// Starts or joins the ranks, runs the cases and returns the exit code. `arguments` is the whole
/// command line after the program. It throws only before it has joined any other process.
int run_job(const JobKind& kind, RunOptions options, const Words& arguments,
            Presentation presentation = {});

/// Reports an error from before any process was joined, once for the whole job, and returns the
/// exit code.
int refuse(const std::exception& error, const Presentation& presentation = {});

}  // namespace collbench
