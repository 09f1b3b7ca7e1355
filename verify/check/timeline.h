#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"

namespace collbench {

/// One rank's marks, by its own clock, inside an interval that another clock measured. That is
/// enough to order moments on different hosts, with no synchronised clocks.
class Timeline {
 public:
  using Time = Duration;

  /// The first of `marks` came after the interval began, and the last before it ended.
  Timeline(std::vector<Time> marks, Time interval)
      : marks_(std::move(marks)), interval_(interval) {}

  /// Bounds on when a mark was made, from the interval's start.
  Time earliest(std::size_t mark) const { return at_least(marks_[mark] - marks_.front()); }

  Time latest(std::size_t mark) const { return interval_ - at_least(marks_.back() - marks_[mark]); }

 private:
  /// The least that `time` on one clock can be on another. chrony may slew a clock by 8%, and a
  /// GPU's events are good to about a microsecond.
  static Time at_least(Time time) { return time * 8 / 10 - std::chrono::microseconds(2); }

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
inline std::optional<EarlyExit> find_early_exit(std::span<const Timeline* const> members,
                                                std::size_t entry) {
  const auto entered = [&](const Timeline* member) { return member->earliest(entry); };
  const auto left = [&](const Timeline* member) { return member->latest(entry + 1); };
  const auto last_in = std::ranges::max_element(members, {}, entered);
  const auto first_out = std::ranges::min_element(members, {}, left);
  if (left(*first_out) >= entered(*last_in)) return std::nullopt;
  return EarlyExit{static_cast<int>(first_out - members.begin()),
                   static_cast<int>(last_in - members.begin()),
                   entered(*last_in) - left(*first_out)};
}

}  // namespace collbench
