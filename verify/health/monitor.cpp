#include "verify/health/monitor.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

namespace collbench {
namespace {

/// Rounds whose pairs are not neighbours. They are few, so that each link is seen often.
std::vector<PairRound> distant_rounds(const PairLayout& layout, const std::vector<int>& switches,
                                      bool are_uplinks_narrow) {
  constexpr int kMostRounds = 15;
  std::map<int, std::vector<int>> by_switch;
  for (int unit = 0; unit < layout.units(); ++unit) by_switch[switches[unit]].push_back(unit);
  std::vector<PairRound> rounds;
  if (!are_uplinks_narrow || by_switch.size() < 2) {
    for (int round = 0; round < std::min(layout.every_pair_rounds(), kMostRounds); ++round)
      rounds.push_back(layout.every_pair(round));
  } else {
    // One host of each rack, as pairs that share an uplink would slow each other.
    const PairLayout racks = PairLayout::flat(static_cast<int>(by_switch.size()));
    for (int round = 0; round < std::clamp(racks.every_pair_rounds(), 6, kMostRounds); ++round) {
      std::vector<int> chosen;
      chosen.reserve(by_switch.size());
      for (const auto& [above, units] : by_switch) chosen.push_back(units[round % units.size()]);
      PairRound& pairs = rounds.emplace_back();
      for (const auto& [a, b] : racks.every_pair(round)) {
        if (layout.may_meet({chosen[a], chosen[b]})) pairs.emplace_back(chosen[a], chosen[b]);
      }
    }
  }
  std::erase_if(rounds, [](const PairRound& pairs) { return pairs.empty(); });
  return rounds;
}

/// With no topology, what the search has found stands in for one.
std::vector<int> switches_of(const PairStage& stage) {
  const std::vector<int>& known = stage.search.layout().switches;
  return std::ranges::max(known) < 0 && !stage.found().wiring.empty() ? stage.found().components
                                                                      : known;
}

Monitoring monitoring_of(const PairStage& stage, Duration length) {
  const SlowThreshold& threshold = stage.found().threshold.value();
  const double slight = 1 + 2 * threshold.margin;
  return {stage,
          {switches_of(stage), threshold.typical_us, {std::max(slight, 2.0), 2}},
          {switches_of(stage), threshold.typical_us, {slight, 3}},
          {stage.units.size(), length}};
}

}  // namespace

Monitor::Monitor(PairStage& stage, Duration length, StageRunner& runner, HealthEvidence& evidence)
    : stage_(stage),
      runner_(runner),
      evidence_(evidence),
      seen_(evidence.monitoring.emplace(monitoring_of(stage, length))),
      plan_(stage.transfers.value()) {
  // Short tests fit into short faults.
  plan_.samples = std::max(plan_.samples * 2 / 3, 2);
}

bool Monitor::goes_on() const { return rounds_to_go_ > 0 && runner_.rounds_left() > 0; }

PairRound Monitor::take(const TimedRound& round) {
  const auto& links = stage_.search.records().links;
  for (const auto& [pair, forward_us, back_us] : round.tests) {
    const UnitPair back(pair.second, pair.first);
    for (const UnitPair& way : {pair, back}) {
      const auto known = links.find(way);
      if (known == links.end() || known->second.times_us.empty()) continue;
      for (FlapDetector* detector : {&seen_.deep, &seen_.slight})
        detector->note_time(way, std::ranges::min(known->second.times_us));
    }
    const double slowness =
        std::max(seen_.deep.slowness_of(pair, forward_us), seen_.deep.slowness_of(back, back_us));
    for (const int unit : {pair.first, pair.second})
      seen_.history.add(unit, round.when.to, 1 / slowness);
  }
  last_test_ = round.when.to;
  PairRound slight = seen_.slight.add(round.tests, round.are_neighbours, round.when);
  PairRound deep = seen_.deep.add(round.tests, round.are_neighbours, round.when);
  return deep.empty() ? slight : deep;
}

PairRound Monitor::slow_among(const PairRound& pairs, bool are_neighbours) {
  if (pairs.empty() || !goes_on()) return {};
  --rounds_to_go_;
  const Duration from = runner_.elapsed();
  const StageRunner::BothWays both = runner_.test(stage_.units, pairs, plan_, /*is_kept=*/false);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (both[0][i].is_wrong) stage_.search.add_wrong(pairs[i]);
    if (both[1][i].is_wrong) stage_.search.add_wrong({pairs[i].second, pairs[i].first});
    // A few more rounds show whose it is.
    if (both[0][i].is_wrong || both[1][i].is_wrong) rounds_to_go_ = std::min(rounds_to_go_, 8);
  }
  return take({StageRunner::tests_of(pairs, both), are_neighbours, {from, runner_.elapsed()}});
}

/// Each end of the slow pairs with another partner, from its ring if that has one.
PairRound Monitor::follow_up_of(const PairRound& slow) const {
  const PairLayout& layout = stage_.search.layout();
  std::set<int> taken;
  for (const auto& [a, b] : slow) taken.insert({a, b});
  PairRound pairs;
  std::set<int> served;
  for (const bool is_ring : {true, false}) {
    for (const auto& [a, b] : slow) {
      for (const int unit : {a, b}) {
        std::vector<int> offers = stage_.search.neighbours_of(unit);
        for (int step = 1; !is_ring && step <= 4; ++step)
          offers.push_back((unit + step) % layout.units());
        const auto free = std::ranges::find_if(offers, [&](int other) {
          return !served.contains(unit) && layout.may_meet({unit, other}) &&
                 taken.insert(other).second;
        });
        if (free == offers.end()) continue;
        served.insert(unit);
        // One sends first and one receives first, in case both leave a rack by one uplink.
        pairs.push_back(unit == a ? UnitPair(unit, *free) : UnitPair(*free, unit));
      }
    }
  }
  return pairs;
}

// At once, as the fault may soon be over.
void Monitor::follow_up(const PairRound& slow) {
  slow_among(follow_up_of(slow_among(follow_up_of(slow), false)), false);
}

// A distant pair will not meet again for a while, so a round with a slow one is repeated.
void Monitor::test_and_follow_up(const PairRound& pairs, bool are_neighbours) {
  const PairRound slow = slow_among(pairs, are_neighbours);
  follow_up(slow);
  if (!slow.empty()) slow_among(pairs, are_neighbours);
}

void Monitor::test_neighbours() {
  test_and_follow_up(stage_.search.layout().neighbours(near_), true);
  near_ = (near_ + 1) % 6;
}

void Monitor::check_if_due() {
  PairRound slow;
  for (const TimedRound& round : std::exchange(stage_.unwatched, {})) slow = take(round);
  follow_up(slow);
  if (runner_.elapsed() - last_test_ >= std::chrono::milliseconds(700)) test_neighbours();
}

void Monitor::run() {
  check_if_due();
  const std::vector<PairRound> distant =
      distant_rounds(stage_.search.layout(), seen_.deep.switches(),
                     stage_.found().is_uneven || evidence_.are_uplinks_narrow);
  for (std::size_t round = 0; !distant.empty() && goes_on(); ++round) {
    test_neighbours();
    test_and_follow_up(distant[round % distant.size()], false);
  }
  runner_.extend(kDurationOvertime / 2);
  for (int round = 0; round < 1000 && seen_.deep.has_open_episode() && goes_on(); ++round)
    test_neighbours();
  runner_.extend(kDurationOvertime / 2);
}

}  // namespace collbench
