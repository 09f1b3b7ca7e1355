#pragma once

#include <map>
#include <set>
#include <vector>

#include "reports/traces/job_trace.h"

namespace collbench::traces {

/// Sorts a job's groups into families of siblings, which have one size and share no rank. Groups
/// are indexes of the job's member lists.
class GroupFamilies {
 public:
  GroupFamilies(const std::set<int>& groups, int world, JobTrace& job);

  std::size_t family_of(int group) const { return families_.at(group); }

  /// These siblings, and those that they stand for, of whose members there is no trace.
  SiblingGroups with_inferred(const std::vector<int>& groups) const;

 private:
  /// Where the groups are some of an axis of a mesh, lets each stand for the untraced ones after
  /// it.
  void infer_siblings(const std::vector<int>& groups, const std::vector<int>& pattern,
                      std::set<int>& ranks);

  JobTrace& job_;
  std::vector<bool> is_traced_;
  std::map<int, std::size_t> families_;
  std::map<int, SiblingGroups> inferred_;
};

}  // namespace collbench::traces
