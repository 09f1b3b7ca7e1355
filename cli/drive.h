#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/options/run_options.h"
#include "verify/plan/case.h"

namespace collbench {

/// A parsed command that runs collectives.
struct Request {
  RunOptions options = {};
  /// The cases for a world with these hosts by rank. Throws UsageError.
  std::function<std::vector<Case>(std::span<const std::string> hosts)> plan = {};
  bool by_scenario = false;
  std::optional<std::chrono::nanoseconds> soak = {};
};

/// Starts or joins the ranks, runs the cases and returns the exit code. `arguments` is the whole
/// command line after the program. It throws only before it has joined any other process.
int drive(const Request& request, const Words& arguments);

/// Reports an error from before any process was joined, once for the whole job, and returns the
/// exit code.
int refuse(const std::exception& error);

}  // namespace collbench
