#pragma once

// An all_to_all that may be uneven, from what some or all of its members recorded.

#include <cstdint>
#include <span>
#include <vector>

namespace collbench::traces {

/// What one member sent and received: an amount for each member, or one total.
struct MemberAmounts {
  int position = 0;
  std::span<const std::uint64_t> sent;
  std::span<const std::uint64_t> received;
};

/// The all_to_alls that one member recorded as such, in their order.
class ExchangeList {
 public:
  /// `place` is the call's in the rank's order. The two sides must be equally long.
  void add(std::size_t place, std::span<const std::uint64_t> sent,
           std::span<const std::uint64_t> received);
  std::size_t size() const { return entries_.size(); }
  std::size_t index_at(std::size_t place) const;
  MemberAmounts amounts(std::size_t index, int position) const;

 private:
  struct StoredExchange {
    std::size_t place = 0;
    std::size_t start = 0;
    std::size_t length = 0;
  };

  std::vector<StoredExchange> entries_;
  std::vector<std::uint64_t> amounts_;
};

struct ExchangeSummary {
  std::uint64_t digest = 0;
  std::uint64_t mean = 0;  ///< Elements in a member's buffer.
  std::uint64_t most = 0;  ///< The most that any member sends or receives.
  bool is_even = true;
  /// All that is known is one member's two totals, and they are within an eighth of each other.
  bool is_nearly_even = false;
};

/// There must be one member at least, and each at its own position.
ExchangeSummary summarise_exchange(std::span<const MemberAmounts> members, int size);

/// What each member sends to each, row by row. It agrees with all that was recorded, and members
/// without a record are like those with one.
std::vector<std::uint64_t> exchange_matrix(std::span<const MemberAmounts> members, int size);

}  // namespace collbench::traces
