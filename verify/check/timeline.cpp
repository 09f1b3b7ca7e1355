#include "verify/check/timeline.h"

#include <algorithm>

namespace collbench {
namespace {

/// The least that `time` on one clock can be on another. chrony may slew a clock by 8%, and a
/// GPU's events are good to about a microsecond.
Timeline::Time at_least(Timeline::Time time) {
  return time * 8 / 10 - std::chrono::microseconds(2);
}

}  // namespace

Timeline::Time Timeline::earliest(std::size_t mark) const {
  return at_least(marks_[mark] - marks_.front());
}

Timeline::Time Timeline::latest(std::size_t mark) const {
  return interval_ - at_least(marks_.back() - marks_[mark]);
}

std::optional<EarlyExit> find_early_exit(std::span<const Timeline* const> members,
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
