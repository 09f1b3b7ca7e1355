#pragma once

// The cases that a tuning runs, from those that were asked for.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "verify/plan/case.h"
#include "verify/tune/algorithm_search.h"

namespace collbench {

class TunedCases {
 public:
  /// It keeps the plain calls of these collectives.
  TunedCases(std::span<const Case> planned, std::span<const Algorithm> algorithms);

  /// Throws a UsageError if there are none or too many. A workload's least important are left out.
  std::vector<SizeKey> sizes(bool is_workload) const;

  /// For a size that was not planned, they are those of the next one below, made longer.
  std::vector<Case> at(const SizeKey& size) const;

  /// The size at odd counts, in place, in other types and from another root. Counts are rounded
  /// up, as an algorithm may need at least this size.
  std::vector<Case> audits_at(const SizeKey& size) const;

  std::uint64_t largest_bytes() const;

 private:
  std::map<SizeKey, std::vector<Case>> cases_;
};

/// Why no search takes the case, which must be of one collective. Empty if TunedCases keeps it.
std::string why_not_tunable(const Case& item, std::span<const Algorithm> algorithms);

SizeKey key_of(const Case& item);

/// How often a workload makes the call; 1 in a sweep.
double weight_of(const Case& item);

}  // namespace collbench
