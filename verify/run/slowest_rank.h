#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <span>

#include "base/clock.h"

namespace collbench {

/// Ranks wait for each other, so the one with the longest time is mostly so by chance. This names
/// one only if it stands out in sample after sample.
class SlowestRank {
 public:
  /// Takes each rank's time for a sample of `calls`.
  void add(std::span<const Duration> times, int calls) {
    ++samples_;
    const auto slowest = std::ranges::max_element(times);
    Duration next_slowest = {};
    for (auto time = times.begin(); time != times.end(); ++time) {
      if (time != slowest) next_slowest = std::max(next_slowest, *time);
    }
    // The others wait for a slow rank in every call but the last, so it leads by about one call.
    const Duration lead = *slowest - next_slowest;
    if (times.size() < 2 || lead * std::max(2 * calls, 10) < *slowest) return;
    Leads& leads = leads_[static_cast<int>(slowest - times.begin())];
    ++leads.samples;
    leads.total += lead;
  }

  std::optional<int> find() const {
    // With too few samples to rule chance out, the lead must be more than a few time slices.
    constexpr std::size_t kEnoughSamples = 5;
    constexpr auto kBeyondChance = std::chrono::milliseconds(20);
    for (const auto& [rank, leads] : leads_) {
      if (4 * leads.samples >= 3 * samples_ &&
          (leads.samples >= kEnoughSamples || leads.total >= kBeyondChance))
        return rank;
    }
    return std::nullopt;
  }

 private:
  struct Leads {
    std::size_t samples = 0;
    Duration total = {};  ///< Over the next slowest rank.
  };

  std::map<int, Leads> leads_;
  std::size_t samples_ = 0;
};

}  // namespace collbench
