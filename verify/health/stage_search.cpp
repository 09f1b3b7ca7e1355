#include "verify/health/stage_search.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace collbench {
namespace {

/// Enough for the fleet's spread to be known.
constexpr int kFewestTests = 32;

void note(TestRecord& record, const Measurement& measurement) {
  if (measurement.is_wrong) {
    ++record.wrong;
  } else {
    record.times_us.push_back(measurement.time_us);
  }
}

/// The circle method: every two units meet once in `rounds()` rounds.
class RoundRobin {
 public:
  explicit RoundRobin(int units)
      : units_(units), circle_(units - 1 + units % 2), stride_(circle_ * 3 / 8 + 1) {
    // Rounds far apart give a unit partners far apart, which are less likely to share a fault.
    while (std::gcd(stride_, circle_) != 1) ++stride_;
  }

  int rounds() const { return circle_; }

  std::vector<UnitPair> round(int number) const {
    const auto pivot = static_cast<int>(std::int64_t{number} * stride_ % circle_);
    std::vector<UnitPair> pairs;
    if (circle_ < units_) pairs.emplace_back(pivot, circle_);
    for (int step = 1; 2 * step < circle_; ++step)
      pairs.emplace_back(std::minmax((pivot + step) % circle_, (pivot + circle_ - step) % circle_));
    return pairs;
  }

 private:
  int units_;
  int circle_;
  int stride_;
};

}  // namespace

std::vector<UnitPair> PairSearch::retests(int round) const {
  const std::vector<UnitStatus>& statuses = assessment_.units;
  std::vector<int> good;
  for (int unit = 0; unit < std::ssize(statuses); ++unit) {
    if (statuses[unit] == UnitStatus::kGood) good.push_back(unit);
  }
  const auto tests_of = [&](UnitPair pair) {
    const auto found = records_.find(pair);
    return found == records_.end() ? 0 : found->second.tests();
  };
  std::vector<bool> is_taken(statuses.size());
  std::vector<UnitPair> pairs;
  const auto take = [&](UnitPair pair) {
    if (is_taken[pair.first] || is_taken[pair.second]) return;
    is_taken[pair.first] = is_taken[pair.second] = true;
    pairs.push_back(pair);
  };
  std::size_t cursor = static_cast<std::size_t>(round) * 7919;
  for (int unit = 0; unit < std::ssize(statuses); ++unit) {
    if (statuses[unit] != UnitStatus::kDoubtful) continue;
    // The one that it has met least, of the next few that are free.
    std::vector<UnitPair> offers;
    for (std::size_t tried = 0; tried < good.size() && offers.size() < 8; ++tried) {
      const int partner = good[cursor++ % good.size()];
      if (!is_taken[partner]) offers.emplace_back(std::minmax(unit, partner));
    }
    if (!offers.empty()) take(std::ranges::min(offers, {}, tests_of));
  }
  for (const auto& [pair, status] : assessment_.links) {
    if (status == UnitStatus::kDoubtful) take(pair);
  }
  return pairs;
}

std::vector<UnitPair> PairSearch::round_in_phase(int rounds_left) {
  const RoundRobin schedule(units_);
  const auto survey = [&](int rounds, int reserve = 0) {
    return scheduled_ < rounds && rounds_left > reserve ? schedule.round(scheduled_++)
                                                        : std::vector<UnitPair>{};
  };
  if (phase_ == kEveryUnit) return survey(3 + units_ % 2);
  if (phase_ == kSpread)
    return survey(units_ == 2 ? kSlowTests : kFewestTests / (units_ / 2), 2 * kSlowTests);
  if (phase_ == kEveryPair) return survey(schedule.rounds());
  if (phase_ == kChoice) {
    const int untried = schedule.rounds() - scheduled_;
    if (untried <= 0 || !(criteria_.all_pairs || rounds_left >= untried + 2 * kSlowTests))
      phase_ = kEnd;
    return {};
  }
  const int most = 3 * kSlowTests + static_cast<int>(std::bit_width(static_cast<unsigned>(units_)));
  assessment_ = assess(records_, units_, criteria_);
  if (assessment_.is_settled() || !assessment_.threshold || retested_ == most || rounds_left < 1)
    return {};
  const std::vector<UnitPair> pairs = retests(retested_++);
  return pairs.empty() ? schedule.round(scheduled_++) : pairs;
}

const std::vector<UnitPair>& PairSearch::next(int rounds_left) {
  for (; phase_ < kEnd && (round_ = round_in_phase(rounds_left)).empty(); ++phase_) retested_ = 0;
  return round_;
}

void PairSearch::add(std::span<const Measurement> measurements) {
  for (std::size_t i = 0; i < round_.size(); ++i) note(records_[round_[i]], measurements[i]);
}

bool GroupComparison::needs_round() const {
  return rounds < 2 * kSlowTests && std::ranges::count(statuses, UnitStatus::kDoubtful) > 0;
}

void GroupComparison::add(std::span<const Measurement> measurements) {
  constexpr int kFewestRounds = 3;
  std::vector<double> times;
  for (std::size_t group = 0; group < records.size(); ++group) {
    note(records[group], measurements[group]);
    times.insert(times.end(), records[group].times_us.begin(), records[group].times_us.end());
  }
  if (!times.empty()) threshold = slow_threshold_of(times, criteria);
  if (++rounds < kFewestRounds) return;
  for (std::size_t group = 0; group < records.size(); ++group) {
    const auto slow = std::ranges::count_if(records[group].times_us, [&](double time) {
      return records.size() >= 3
                 ? threshold->is_slow(time)
                 : criteria.slowest_us > threshold->typical_us && time > criteria.slowest_us;
    });
    UnitStatus& status = statuses[group];
    status =
        2 * slow <= rounds || rounds == 2 * kSlowTests ? UnitStatus::kGood : UnitStatus::kDoubtful;
    if (slow >= kSlowTests && 5 * (rounds - slow) <= slow) status = UnitStatus::kSlow;
    if (records[group].wrong > 0) status = UnitStatus::kWrong;
  }
}

}  // namespace collbench
