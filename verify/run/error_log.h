#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "verify/check/findings.h"
#include "verify/plan/case.h"

namespace collbench {

/// Gathers all ranks' findings for one case, and finds what only shows between ranks.
class ErrorLog {
 public:
  ErrorLog(const Case& item, std::span<const std::string> hosts) : case_(item), hosts_(hosts) {}

  /// Takes each rank's findings on one batch.
  void add(std::span<const Findings> by_rank);

  bool has_wrong(int rank) const { return wrong_ranks_.contains(rank); }
  std::uint64_t wrong_calls() const { return wrong_calls_.size(); }

  /// Sets the result's errors and rounding.
  void write_to(Result& result) const;

 private:
  void add(const DataError& error);
  void compare_replicas(const Group& ranks, std::span<const Findings> by_rank);
  void compare_repeats(int rank, std::span<const Digest> digests);

  const Case& case_;
  std::span<const std::string> hosts_;
  std::set<std::uint64_t> wrong_calls_;
  std::set<int> wrong_ranks_;
  std::vector<DataError> errors_;
  std::vector<ErrorTally> tallies_;
  std::optional<Rounding> rounding_;
  std::vector<std::uint64_t> last_hashes_;  ///< By rank.
};

}  // namespace collbench
