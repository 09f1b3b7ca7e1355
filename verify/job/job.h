#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cli/options/run_options.h"
#include "verify/plan/case.h"
#include "verify/run/session.h"

namespace collbench {

/// A parsed command that runs collectives.
struct Request {
  RunOptions options = {};
  /// The cases for a world with these hosts by rank. Throws UsageError.
  std::function<std::vector<Case>(std::span<const std::string> hosts)> plan = {};
  Purpose purpose = Purpose::kSweep;
  std::chrono::nanoseconds soak = {};
  /// For a run that chooses its own cases. Only one process has `is_first`. Throws UsageError.
  std::function<AdaptiveRun(std::span<const std::string> hosts, const Platform&, bool is_first)>
      adaptive = {};
  /// The longest that the run may take after its first calls.
  std::optional<std::chrono::nanoseconds> budget = {};
  std::optional<double> least_mean_busbw = {};
  std::set<std::string> demands = {};  ///< Beyond those that the cases carry.
  std::function<std::unique_ptr<View>()> view = table_view;
  /// From collbench's own exit codes to the ones that the caller wants.
  std::function<int(ExitStatus)> translate_code = [](ExitStatus status) { return status.code; };
  /// For a view that names the library that failed.
  std::function<void(FailureSource)> note_failure = {};
  /// Whether what libraries print may stay among the view's text, if no report goes there.
  bool shares_standard_output = false;
};

/// Starts or joins the ranks, runs the cases and returns the exit code, translated. `arguments` is
/// the whole command line after the program. It throws only before it has joined any other process.
int drive(Request request, const Words& arguments);

/// Reports an error from before any process was joined, once for the whole job, and returns the
/// exit code.
int refuse(const std::exception& error);

}  // namespace collbench
