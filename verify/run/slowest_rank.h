#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <span>

namespace collbench {

/// Ranks wait for each other, so the one with the longest time is mostly so by chance. This names
/// one only if it stands out in sample after sample.
class SlowestRank {
 public:
  /// Takes each rank's time for a sample of `calls`.
  void add(std::span<const std::chrono::nanoseconds> times, int calls);

  std::optional<int> find() const;

 private:
  struct Leads {
    std::size_t samples = 0;
    std::chrono::nanoseconds total = {};  ///< Over the next slowest rank.
  };

  std::map<int, Leads> leads_;
  std::size_t samples_ = 0;
};

}  // namespace collbench
