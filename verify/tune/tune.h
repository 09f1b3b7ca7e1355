#pragma once

// A tuning is a search in one launch, and then pairs of fresh launches with its file and without.
// A collbench that no launcher started makes all those launches, as copies of its own command.

#include <functional>
#include <optional>
#include <string>

#include "verify/job/job.h"

namespace collbench {

struct TuneOptions {
  Planner plan;
  std::function<WorkloadSummary(int ranks)> workload = {};  ///< If the plan is of one.
  Words algorithms = {"all"};
  std::string out = {};
  Duration budget = std::chrono::minutes(5);
  std::string launcher = {};  ///< For a shell, to go before each launch's command.
  std::uint64_t most_pairs = 20;

  // These two are set only in those launches.
  std::string stage_report = {};
  /// In one that confirms: the sizes that the search added, each as COLLECTIVE:RANKS:BYTES.
  std::optional<Words> stage_sizes = {};

  bool is_workload() const { return workload != nullptr; }
};

constexpr const char* kStageReportOption = "--stage-report";
constexpr const char* kStageSizesOption = "--stage-sizes";

/// Returns the exit code. `arguments` is the whole command line after the program.
int run_tuning(const TuneOptions& tune, RunOptions options, const Words& arguments);

}  // namespace collbench
