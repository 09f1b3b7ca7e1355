#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "verify/check/findings.h"
#include "verify/program/program.h"

namespace collbench {

/// Gathers all ranks' findings for one case, and finds what only shows between ranks.
class ErrorLog {
 public:
  ErrorLog(const Program& program, std::span<const std::string> hosts)
      : program_(program), hosts_(hosts) {}

  /// Takes each rank's findings on one batch.
  void add(std::span<const Findings> by_rank);

  bool has_wrong(int rank) const { return wrong_ranks_.contains(rank); }
  std::uint64_t wrong_calls() const { return wrong_calls_.size(); }

  /// Sets the result's errors and rounding.
  void write_to(Result& result) const;

 private:
  void add(const DataError& error);
  void compare_replicas(std::size_t instruction, const Group& ranks,
                        std::span<const Findings> by_rank);

  const Program& program_;
  std::span<const std::string> hosts_;
  std::set<std::uint64_t> wrong_calls_;
  std::set<int> wrong_ranks_;
  std::vector<DataError> errors_;
  std::vector<ErrorTally> tallies_;
  std::optional<Rounding> rounding_;
};

}  // namespace collbench
