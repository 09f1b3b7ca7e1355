#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/workload/workload.h"
#include "verify/job/job.h"
#include "verify/plan/case.h"

namespace collbench {

struct ReplayOptions {
  Words paths = {};                         ///< Of the trace, for the command that repeats a case.
  std::uint64_t shrink = 1;                 ///< Every size is divided by this.
  std::optional<std::uint64_t> steps = {};  ///< That an unmarked trace holds.
  bool is_in_order = false;                 ///< A step's calls are made back to back.
};

struct ReplayPlan {
  std::vector<Case> cases;  ///< Each has a `terms.origin`. They are in the trace's order.
  WorkloadSummary summary;
};

/// Reads the trace or workload file, and marks any `steps` in it. It throws a UsageError if an
/// output would replace a trace. It also throws one if the input cannot be read, and then removes
/// what an earlier run left at the `outputs`.
Workload load_workload(const ReplayOptions& options, std::span<const OutputRequest> outputs,
                       const std::string& other_output);

/// It has no cases if nothing can be replayed on that many ranks.
ReplayPlan plan_replay(const Workload& workload, const ReplayOptions& options, int ranks);

/// Its planner throws a UsageError if nothing can be replayed.
JobKind replay_job(std::shared_ptr<const Workload> workload, const ReplayOptions& options);

}  // namespace collbench
