#include "verify/health/monitor.h"

#include <algorithm>
#include <limits>
#include <map>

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

}  // namespace

void monitor(PairStage& stage, Duration length, StageRunner& runner, HealthEvidence& evidence) {
  const Assessment& found = stage.found();
  if (!found.threshold) return;
  const PairLayout& layout = stage.search.layout();
  const bool has_racks = std::ranges::max(layout.switches) >= 0;
  const std::vector<int> switches =
      !has_racks && !found.wiring.empty() ? found.components : layout.switches;
  const std::vector<PairRound> distant =
      distant_rounds(layout, switches, found.is_uneven || evidence.are_uplinks_narrow);
  FlapDetector& detector = evidence.flaps.emplace(switches, *found.threshold, length);
  evidence.watched = &stage;
  // Short tests fit into short faults.
  TransferPlan plan = stage.transfers.value();
  plan.samples = std::max(plan.samples * 2 / 3, 2);
  // What is under suspicion is tested once more at the end.
  const bool has_suspect =
      std::ranges::any_of(evidence.pairs,
                          [](const PairStage& each) {
                            return std::ranges::max(each.found().units) > UnitStatus::kGood ||
                                   !each.found().links.empty();
                          }) ||
      std::ranges::any_of(evidence.groups, [](const GroupStage& each) {
        return std::ranges::max(each.found.statuses) == UnitStatus::kSlow;
      });
  const int reserve = has_suspect ? 2 * kSlowTests : 0;
  // A few more rounds after wrong data show whose it is.
  int rounds_to_go = std::numeric_limits<int>::max();
  const auto goes_on = [&] { return rounds_to_go > 0 && runner.rounds_left() > reserve; };
  const auto is_slow = [&](const PairRound& pairs, bool are_neighbours) {
    if (pairs.empty() || !goes_on()) return false;
    --rounds_to_go;
    const Duration from = runner.elapsed();
    const auto [forward, back] = runner.test(stage.units, pairs, plan, /*is_kept=*/false);
    std::vector<FlapDetector::Test> tests;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (forward[i].is_wrong) stage.search.add_wrong(pairs[i]);
      if (back[i].is_wrong) stage.search.add_wrong({pairs[i].second, pairs[i].first});
      if (forward[i].is_wrong || back[i].is_wrong) rounds_to_go = std::min(rounds_to_go, 8);
      tests.push_back({pairs[i], forward[i].time_us, back[i].time_us});
    }
    return detector.add(tests, are_neighbours, {from, runner.elapsed()});
  };
  for (std::size_t far = 0, near = 0; !distant.empty() && goes_on(); ++far) {
    // What is slow is followed up at once, as the fault may soon be over: a unit with its other
    // neighbour, and a distant pair, which will not meet again for a while, with itself.
    int again = 2;
    while (is_slow(layout.neighbours(static_cast<int>(near++ % 6)), true) && again-- > 0) {
    }
    const PairRound& pairs = distant[far % distant.size()];
    if (is_slow(pairs, false)) is_slow(pairs, false);
  }
}

}  // namespace collbench
