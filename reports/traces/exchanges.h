#pragma once

// An all_to_all that may be uneven, from what some or all of its members recorded.

#include <cstdint>
#include <span>
#include <vector>

#include "reports/traces/job_trace.h"

namespace collbench::traces {

/// Replaces each run of sends and receives that is an all_to_all with one call, and `kNoCall`s.
/// The rank's groups must be settled.
void fold_exchanges(RankTrace& rank, JobTrace& job);

/// What one member sent and received: an amount for each member, or one total.
struct MemberAmounts {
  int position = 0;
  std::span<const std::uint64_t> sent;
  std::span<const std::uint64_t> received;

  /// The first that `amounts` holds, laid out as `RankGroup::exchanges` is.
  static MemberAmounts first_of(std::span<const std::uint64_t> amounts, int position) {
    return {position, amounts.subspan(1, amounts[0]), amounts.subspan(1 + amounts[0], amounts[0])};
  }
  std::size_t length() const { return 1 + sent.size() + received.size(); }
};

struct ExchangeSummary {
  std::uint64_t digest = 0;
  std::uint64_t mean = 0;  ///< Elements in a member's buffer.
  std::uint64_t most = 0;  ///< The most that any member sends or receives.
  bool is_even = true;
};

/// There must be one member at least, and each at its own position.
ExchangeSummary summarise_exchange(std::span<const MemberAmounts> members, int size);

/// What each member sends to each, row by row. It agrees with all that was recorded, and members
/// without a record are like those with one.
std::vector<std::uint64_t> exchange_matrix(std::span<const MemberAmounts> members, int size);

}  // namespace collbench::traces
