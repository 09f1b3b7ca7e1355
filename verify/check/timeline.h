#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace collbench {

/// One rank's marks, by its own clock, inside an interval that another clock measured. That is
/// enough to order moments on different hosts, with no synchronised clocks.
class Timeline {
 public:
  using Time = std::chrono::nanoseconds;

  /// The first of `marks` came after the interval began, and the last before it ended.
  Timeline(std::vector<Time> marks, Time interval)
      : marks_(std::move(marks)), interval_(interval) {}

  /// Bounds on when a mark was made, from the interval's start.
  Time earliest(std::size_t mark) const;
  Time latest(std::size_t mark) const;

 private:
  std::vector<Time> marks_;
  Time interval_;
};

/// A member that certainly left a barrier before another had entered it.
struct EarlyExit {
  int left = 0;
  int awaited = 0;
  Timeline::Time lead = {};  ///< At least.
};

/// `members` entered the barrier after mark `entry` and had left it by the next mark.
std::optional<EarlyExit> find_early_exit(std::span<const Timeline* const> members,
                                         std::size_t entry);

}  // namespace collbench
