#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/workload/workload.h"

namespace collbench {

/// Moves a workload's calls onto another number of ranks. It finds the mesh that the workload's
/// groups form, and resizes that: inner axes keep their size where they can, as they follow the
/// hardware, and the outermost takes the rest.
class RankMapping {
 public:
  RankMapping(const Workload& workload, int ranks);

  /// By `Workload::groups`. Those that lie along no axes of the mesh are empty.
  const std::vector<SiblingGroups>& groups() const { return groups_; }

  /// With the same sizes, on those groups. It is empty if it has no counterpart there, as where its
  /// groups would have one member each.
  std::optional<WorkloadCall> map(WorkloadCall call) const;

  /// What became of the mesh, as a sentence. It is empty if the ranks are the workload's own.
  std::string text() const;

 private:
  SiblingGroups map(const SiblingGroups& old) const;

  const Workload& workload_;
  int ranks_;
  std::vector<int> old_sizes_;  ///< Of the axes, the innermost first.
  std::vector<int> new_sizes_;
  std::vector<SiblingGroups> groups_;
};

}  // namespace collbench
