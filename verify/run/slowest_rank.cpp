#include "verify/run/slowest_rank.h"

#include <algorithm>

namespace collbench {

void SlowestRank::add(std::span<const std::chrono::nanoseconds> times, int calls) {
  ++samples_;
  const auto slowest = std::ranges::max_element(times);
  std::chrono::nanoseconds next_slowest = {};
  for (auto time = times.begin(); time != times.end(); ++time) {
    if (time != slowest) next_slowest = std::max(next_slowest, *time);
  }
  // The others wait for a slow rank in every call but the last, so it leads by about one call.
  const std::chrono::nanoseconds lead = *slowest - next_slowest;
  if (times.size() < 2 || lead * std::max(2 * calls, 10) < *slowest) return;
  Leads& leads = leads_[static_cast<int>(slowest - times.begin())];
  ++leads.samples;
  leads.total += lead;
}

std::optional<int> SlowestRank::find() const {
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

}  // namespace collbench
