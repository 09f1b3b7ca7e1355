#pragma once

// The cases that a tuning runs, from those that were asked for.

#include <functional>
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

/// What a search left out of the planned cases, with a note for each collective and reason.
/// `why_not_searched` is asked about the sizes that TunedCases keeps, and is empty if one was.
Words not_searched_notes(std::span<const Case> planned, std::span<const Algorithm> algorithms,
                         const std::function<std::string(const SizeKey&)>& why_not_searched);

/// How often a workload makes the call; 1 in a sweep.
double weight_of(const Case& item);

}  // namespace collbench
