#include "verify/health/search.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace collbench {
namespace {

/// Enough for the fleet's spread to be known.
constexpr int kFewestTests = 32;

void note(Record& record, const Reading& reading) {
  if (reading.is_wrong) {
    ++record.wrong;
  } else {
    record.times_us.push_back(reading.time_us);
  }
}

/// The circle method: every two units meet once in `rounds()` rounds.
class Tournament {
 public:
  explicit Tournament(int units)
      : units_(units), circle_(units - 1 + units % 2), stride_(circle_ * 3 / 8 + 1) {
    // Rounds far apart give a unit partners far apart, which are less likely to share a fault.
    while (std::gcd(stride_, circle_) != 1) ++stride_;
  }

  int rounds() const { return circle_; }

  std::vector<UnitPair> round(int number) const {
    const auto pivot = static_cast<int>(std::int64_t{number} * stride_ % circle_);
    std::vector<UnitPair> couples;
    if (circle_ < units_) couples.emplace_back(pivot, circle_);
    for (int step = 1; 2 * step < circle_; ++step)
      couples.emplace_back(
          std::minmax((pivot + step) % circle_, (pivot + circle_ - step) % circle_));
    return couples;
  }

 private:
  int units_;
  int circle_;
  int stride_;
};

std::vector<UnitPair> retests_for(const PairSearch& search, int round) {
  const std::vector<UnitStatus>& standings = search.assessment.units;
  std::vector<int> good;
  for (int unit = 0; unit < std::ssize(standings); ++unit) {
    if (standings[unit] == UnitStatus::kGood) good.push_back(unit);
  }
  const auto tests_of = [&](UnitPair couple) {
    const auto found = search.records.find(couple);
    return found == search.records.end() ? 0 : found->second.tests();
  };
  std::vector<bool> is_taken(standings.size());
  std::vector<UnitPair> couples;
  const auto take = [&](UnitPair couple) {
    if (is_taken[couple.first] || is_taken[couple.second]) return;
    is_taken[couple.first] = is_taken[couple.second] = true;
    couples.push_back(couple);
  };
  std::size_t cursor = static_cast<std::size_t>(round) * 7919;
  for (int unit = 0; unit < std::ssize(standings); ++unit) {
    if (standings[unit] != UnitStatus::kDoubtful) continue;
    // The one that it has met least, of the next few that are free.
    std::vector<UnitPair> offers;
    for (std::size_t tried = 0; tried < good.size() && offers.size() < 8; ++tried) {
      const int partner = good[cursor++ % good.size()];
      if (!is_taken[partner]) offers.emplace_back(std::minmax(unit, partner));
    }
    if (!offers.empty()) take(std::ranges::min(offers, {}, tests_of));
  }
  for (const auto& [couple, standing] : search.assessment.links) {
    if (standing == UnitStatus::kDoubtful) take(couple);
  }
  return couples;
}

}  // namespace

PairSearch search_pairs(int units, const Rules& rules,
                        const std::function<std::vector<Reading>(std::span<const UnitPair>)>& test,
                        const Affords& affords) {
  const Tournament tournament(units);
  PairSearch search;
  const auto play = [&](const std::vector<UnitPair>& couples) {
    const std::vector<Reading> readings = test(couples);
    for (std::size_t i = 0; i < couples.size(); ++i) note(search.records[couples[i]], readings[i]);
  };
  int played = 0;
  const auto survey = [&](int rounds, int reserve = 0) {
    while (played < rounds && affords(1 + reserve)) play(tournament.round(played++));
  };
  const auto settle = [&] {
    const int most =
        3 * kSlowTests + static_cast<int>(std::bit_width(static_cast<unsigned>(units)));
    for (int round = 0;; ++round) {
      search.assessment = assess(search.records, units, rules);
      if (search.assessment.is_settled() || !search.assessment.threshold || round == most ||
          !affords(1))
        return;
      const std::vector<UnitPair> retests = retests_for(search, round);
      play(retests.empty() ? tournament.round(played++) : retests);
    }
  };
  survey(3 + units % 2);
  survey(units == 2 ? kSlowTests : kFewestTests / (units / 2), 2 * kSlowTests);
  settle();
  if (const int left = tournament.rounds() - played;
      left > 0 && (rules.all_pairs || affords(left + 2 * kSlowTests))) {
    survey(tournament.rounds());
    settle();
  }
  return search;
}

GroupComparison compare_alike(int groups, const Rules& rules,
                              const std::function<std::vector<Reading>()>& test,
                              const Affords& affords) {
  constexpr int kFewestRounds = 3;
  GroupComparison contest{
      std::vector<Record>(groups), std::vector(groups, UnitStatus::kDoubtful), {}};
  std::vector<double> times;
  for (int round = 1; round <= 2 * kSlowTests && affords(1); ++round) {
    const std::vector<Reading> readings = test();
    for (int group = 0; group < groups; ++group) {
      note(contest.records[group], readings[group]);
      if (!readings[group].is_wrong) times.push_back(readings[group].time_us);
    }
    if (!times.empty()) contest.threshold = slow_threshold_of(times, rules);
    if (round < kFewestRounds) continue;
    for (int group = 0; group < groups; ++group) {
      const Record& record = contest.records[group];
      const auto slow = std::ranges::count_if(record.times_us, [&](double time) {
        return groups >= 3
                   ? contest.threshold->is_slow(time)
                   : rules.slowest_us > contest.threshold->typical_us && time > rules.slowest_us;
      });
      UnitStatus& standing = contest.standings[group];
      standing =
          2 * slow <= round || round == 2 * kSlowTests ? UnitStatus::kGood : UnitStatus::kDoubtful;
      if (slow >= kSlowTests && 5 * (round - slow) <= slow) standing = UnitStatus::kSlow;
      if (record.wrong > 0) standing = UnitStatus::kWrong;
    }
    if (std::ranges::count(contest.standings, UnitStatus::kDoubtful) == 0) break;
  }
  return contest;
}

}  // namespace collbench
