#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "verify/job/job.h"

namespace collbench {

/// Gives cases an algorithm. Those that shared a partition still do.
class AlgorithmForcer {
 public:
  /// An empty name leaves the case as it is.
  Case forced(Case item, const std::string& name);

 private:
  std::map<std::pair<std::shared_ptr<const Partition>, std::string>,
           std::shared_ptr<const Partition>>
      partitions_;
};

/// What `--algorithms` names, spelt as the library has it, with an empty name for the default.
/// Throws a UsageError for an unknown one, which lists those of the cases' collectives.
Words resolve_algorithms(const Words& asked, std::span<const Algorithm> known,
                         std::span<const Case> cases);

/// The job with each of its cases once for each of these algorithms. None leaves it as it is.
JobKind with_algorithms(JobKind kind, const Words& asked, LaunchOptions& launch);

}  // namespace collbench
