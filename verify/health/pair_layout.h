#pragma once

// Which units meet in a round. A unit is a rank, a host or a switch, and is known by its number.

#include <cstdint>
#include <utility>
#include <vector>

namespace collbench {

/// In a one-way test, the sender and then the receiver.
using UnitPair = std::pair<int, int>;

/// Pairs that share no unit, and so can be tested at once.
using PairRound = std::vector<UnitPair>;

struct PairLayout {
  enum class Across : std::uint8_t { kAny, kNever, kAlways };

  /// Each unit is in one ring, between those that it is likeliest to share a switch with.
  std::vector<std::vector<int>> rings;
  /// By unit, the switch above it; negative where that is not known.
  std::vector<int> switches;
  /// By unit, its NVLink domain, and whether pairs cross domains. Others are of another class.
  std::vector<int> domains = {};
  Across across = Across::kAny;

  /// One ring, and no known switch.
  static PairLayout flat(int units);

  int units() const { return static_cast<int>(switches.size()); }
  bool share_switch(UnitPair pair) const {
    return switches[pair.first] >= 0 && switches[pair.first] == switches[pair.second];
  }
  bool may_meet(UnitPair pair) const {
    return across == Across::kAny ||
           (domains[pair.first] != domains[pair.second]) == (across == Across::kAlways);
  }

  /// Neighbours in each ring. All send the same way round, so no two pairs share one direction of
  /// an uplink. Three rounds in a row have every two neighbours.
  PairRound neighbours(int round) const;
  /// Every two units that may meet do so once in `every_pair_rounds()` rounds.
  PairRound every_pair(int round) const;
  int every_pair_rounds() const { return units() - 1 + units() % 2; }
};

}  // namespace collbench
