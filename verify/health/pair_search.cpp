#include "verify/health/pair_search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace collbench {

PairSearch::PairSearch(PairLayout layout, const SpeedCriteria& criteria, bool is_one_way,
                       int fewest_tests)
    : layout_(std::move(layout)),
      criteria_(criteria),
      fewest_tests_(fewest_tests),
      places_(layout_.units()),
      records_{is_one_way} {
  for (std::size_t ring = 0; ring < layout_.rings.size(); ++ring) {
    for (std::size_t place = 0; place < layout_.rings[ring].size(); ++place)
      places_[layout_.rings[ring][place]] = {ring, place};
  }
  reassess();
}

void PairSearch::begin(Step step) {
  step_ = step;
  rounds_ = 0;
  is_stale_ = true;
}

void PairSearch::set_tolerance(double tolerance) {
  criteria_.tolerance = tolerance;
  is_stale_ = true;
  reassess();
}

void PairSearch::reassess() {
  if (std::exchange(is_stale_, false)) assessment_ = assess(records_, layout_, criteria_);
}

std::vector<int> PairSearch::neighbours_of(int unit) const {
  const auto [number, place] = places_[unit];
  const std::vector<int>& ring = layout_.rings[number];
  return {ring[(place + 1) % ring.size()], ring[(place + ring.size() - 1) % ring.size()]};
}

UnitPair PairSearch::key_of(UnitPair pair) const {
  return records_.is_one_way ? pair : UnitPair(std::minmax(pair.first, pair.second));
}

const PairRound& PairSearch::next(int rounds_left) {
  has_control_ = false;
  round_ = rounds_left > 0 ? choose(rounds_left) : PairRound{};
  ++rounds_;
  if (round_.empty()) reassess();
  return round_;
}

PairRound PairSearch::choose(int rounds_left) {
  switch (step_) {
    case Step::kNeighbours:
      return neighbours();
    case Step::kAlone: {
      const auto pair = typical_pair(std::vector<bool>(layout_.units()));
      return pair && rounds_ == 0 ? PairRound{*pair} : PairRound{};
    }
    case Step::kRetests:
      return retests();
    case Step::kRecheck:
      return recheck();
    default:
      return survey(rounds_left);
  }
}

// A one-way round is made twice in a row, as the second needs no new communicator.
PairRound PairSearch::neighbours() {
  const bool has_short_odd_ring = std::ranges::any_of(
      layout_.rings, [](const auto& ring) { return ring.size() % 2 == 1 && ring.size() < 16; });
  const int repeats = records_.ports_in_unit();
  for (; rounds_ < 4 * fewest_tests_; ++rounds_) {
    if (rounds_ >= (has_short_odd_ring ? 3 : 2) * repeats && tests_ >= fewest_tests_) break;
    if (PairRound pairs = layout_.neighbours(rounds_ / repeats); !pairs.empty()) return pairs;
  }
  return {};
}

PairRound PairSearch::survey(int rounds_left) {
  constexpr int kFewRounds = 2;
  const int untried = layout_.every_pair_rounds() - surveyed_;
  if (step_ == Step::kSurvey) {
    reassess();
    const bool is_affordable = rounds_left >= untried + 2 * kSlowTests;
    if (assessment_.is_uneven || rounds_left <= kSlowTests ||
        (rounds_ >= kFewRounds && !is_affordable))
      return {};
  }
  while (surveyed_ < layout_.every_pair_rounds()) {
    PairRound pairs = layout_.every_pair(surveyed_++);
    std::erase_if(pairs, [&](UnitPair pair) { return records_.links.contains(key_of(pair)); });
    if (!pairs.empty()) return pairs;
  }
  return {};
}

// Units that are slow with all their neighbours may be fast with each other, behind one uplink.
void PairSearch::pair_slow_units() {
  constexpr int kMostRounds = 7;
  reassess();
  const std::size_t before = never_fast_.size();
  for (int unit = 0; assessment_.threshold && unit < layout_.units(); ++unit) {
    const int first = unit * records_.ports_in_unit();
    const bool was_fast = assessment_.ports[first].was_fast &&
                          assessment_.ports[first + records_.ports_in_unit() - 1].was_fast;
    if (!was_fast && layout_.switches[unit] < 0) never_fast_.insert(unit);
  }
  if (never_fast_.size() == before || never_fast_.size() < 2) return;
  const std::vector units(never_fast_.begin(), never_fast_.end());
  const bool are_few = units.size() <= kMostRounds + 1;
  const PairLayout among = PairLayout::flat(static_cast<int>(units.size()));
  for (int round = 0; round < std::min(among.every_pair_rounds(), kMostRounds); ++round) {
    PairRound pairs;
    for (const auto& [a, b] :
         are_few || round >= 2 ? among.every_pair(round) : among.neighbours(round)) {
      const UnitPair pair(units[a], units[b]);
      if (layout_.may_meet(pair) && !records_.links.contains(key_of(pair))) pairs.push_back(pair);
    }
    if (!pairs.empty()) planned_.push_back(std::move(pairs));
  }
}

// A slow unit may also be fast with one component of good ones, so in a small fleet it meets each.
PairRound PairSearch::pairs_with_unmet_components() const {
  std::map<int, std::vector<int>> components;
  for (int unit = 0; unit < layout_.units(); ++unit) {
    if (assessment_.units[unit] == UnitStatus::kGood)
      components[assessment_.components[unit]].push_back(unit);
  }
  if (components.size() < 2 || components.size() > 8 || layout_.units() > 64) return {};
  PairRound pairs;
  std::set<int> taken;
  for (int unit = 0; unit < layout_.units(); ++unit) {
    if (assessment_.units[unit] != UnitStatus::kSlow || layout_.switches[unit] >= 0) continue;
    const auto has_met = [&](int other) {
      return !layout_.may_meet({unit, other}) || records_.links.contains(key_of({unit, other}));
    };
    for (const auto& [component, members] : components) {
      if (std::ranges::any_of(members, has_met) || !taken.insert(component).second) continue;
      pairs.emplace_back(unit, members.front());
      break;
    }
  }
  return pairs;
}

PairRound PairSearch::retests() {
  if (planned_.empty()) pair_slow_units();
  if (PairRound pairs = planned_.empty() ? pairs_with_unmet_components() : PairRound{};
      !pairs.empty())
    planned_.push_back(std::move(pairs));
  if (!planned_.empty()) {
    PairRound pairs = std::move(planned_.back());
    planned_.pop_back();
    --rounds_;
    return pairs;
  }
  const int most =
      4 * kSlowTests + static_cast<int>(std::bit_width(static_cast<unsigned>(layout_.units())));
  if (assessment_.is_settled() || rounds_ >= (assessment_.threshold ? most : 3)) return {};
  const bool has_doubtful_unit = std::ranges::count(assessment_.units, UnitStatus::kDoubtful) > 0;
  if (assessment_.to_test_alone && (!has_doubtful_unit || rounds_ % 2 == 0))
    return {*assessment_.to_test_alone};
  const PairRound pairs = retests_of(UnitStatus::kDoubtful);
  return pairs.empty() ? layout_.every_pair(rounds_) : pairs;
}

// A unit that is now fast twice was slow for a moment only, and its slow tests are forgotten.
PairRound PairSearch::recheck() {
  if (rounds_ == 0) fast_rechecks_.clear();
  if (rounds_ < 2 || (rounds_ < 4 && !fast_rechecks_.empty())) return retests_of(UnitStatus::kSlow);
  for (const auto& [unit, count] : fast_rechecks_) {
    if (count >= 2) recovered_.insert(unit);
  }
  for (auto& [pair, record] : records_.links) {
    if (!recovered_.contains(pair.first) && !recovered_.contains(pair.second)) continue;
    std::erase_if(record.times_us,
                  [&](double time) { return assessment_.threshold->is_slow(time); });
    record.alone_us.reset();
  }
  std::erase_if(records_.links, [](const auto& link) { return link.second.tests() == 0; });
  is_stale_ = true;
  return {};
}

PairRound PairSearch::retests_of(UnitStatus status) {
  std::vector<int> good;
  std::vector<int> subjects;
  for (int unit = 0; unit < layout_.units(); ++unit) {
    if (assessment_.units[unit] == status) subjects.push_back(unit);
    if (assessment_.units[unit] == UnitStatus::kGood) good.push_back(unit);
  }
  std::vector<bool> is_taken(layout_.units());
  PairRound pairs;
  // Pairs that share an uplink would slow each other.
  std::set<int> uplinks;
  const auto take = [&](std::optional<UnitPair> pair) {
    if (!pair || is_taken[pair->first] || is_taken[pair->second]) return false;
    if (!layout_.share_switch(*pair)) {
      const std::array ends{layout_.switches[pair->first], layout_.switches[pair->second]};
      if (uplinks.contains(ends[0]) || uplinks.contains(ends[1])) return false;
      uplinks.insert(ends.begin(), ends.end());
      uplinks.erase(-1);
    }
    is_taken[pair->first] = is_taken[pair->second] = true;
    pairs.push_back(*pair);
    return true;
  };
  // With no topology, any two may share one. So a few go one at a time, and of many, none goes
  // with the one next to it. They take turns to be first.
  const bool are_few = subjects.size() <= 3 && status == UnitStatus::kDoubtful;
  if (!are_few && rounds_ / 2 % 2 == 1) std::ranges::reverse(subjects);
  const std::size_t first = are_few ? rounds_ / 2 : 0;
  std::optional<int> last;
  for (std::size_t place = first; place < first + subjects.size(); ++place) {
    const int unit = subjects[place % subjects.size()];
    const bool must_wait =
        layout_.switches[unit] < 0 && last && (are_few || std::abs(unit - *last) == 1);
    if (!is_taken[unit] && !must_wait && take(retest_of(unit, good, is_taken))) last = unit;
  }
  for (const auto& [pair, own] : assessment_.links) {
    if (own == status) take(pair);
  }
  has_control_ = !pairs.empty() && take(typical_pair(is_taken));
  return pairs;
}

/// It grows with the pair's tests, and faster on a slow path, which says little of either end.
double PairSearch::effort_on(UnitPair pair) const {
  double effort = 0;
  for (const UnitPair& way : {pair, UnitPair(pair.second, pair.first)}) {
    const auto found = records_.links.find(way);
    if (found == records_.links.end()) continue;
    const TestRecord& record = found->second;
    const double time = record.times_us.empty() ? assessment_.threshold->typical_us
                                                : std::ranges::min(record.times_us);
    effort += record.tests() * time * time;
  }
  return effort;
}

std::optional<UnitPair> PairSearch::retest_of(int unit, const std::vector<int>& good,
                                              const std::vector<bool>& is_taken) {
  constexpr std::size_t kOffers = 4;
  constexpr std::size_t kReach = 16;
  const auto is_good = [&](int other) { return assessment_.units[other] == UnitStatus::kGood; };
  // Its best link comes first, as that may clear it or show that its other paths are narrow.
  for (int way = 0; way < records_.ports_in_unit(); ++way) {
    const PortAssessment& port = assessment_.ports[unit * records_.ports_in_unit() + way];
    if (port.status != UnitStatus::kDoubtful || !port.best_link) continue;
    const int partner = port.best_link->first + port.best_link->second - unit;
    const int tests = records_.links.at(*port.best_link).tests();
    const bool is_due = rounds_ % 2 == 1 && tests < 2 * kSlowTests &&
                        (port.was_fast || assessment_.units[partner] == UnitStatus::kDoubtful);
    if (!is_taken[partner] && (port.must_repeat_best || is_due)) return port.best_link;
  }
  std::vector<UnitPair> offers;
  const auto offer = [&](int other) {
    if (other != unit && is_good(other) && !is_taken[other] && layout_.may_meet({unit, other}))
      offers.emplace_back(unit, other);
  };
  const std::vector<int>& ring = layout_.rings[places_[unit].first];
  const std::size_t place = places_[unit].second;
  for (std::size_t step = 1; step <= std::min(kReach, ring.size() / 2); ++step) {
    if (offers.size() >= kOffers) break;
    offer(ring[(place + step) % ring.size()]);
    if (2 * step < ring.size()) offer(ring[(place + ring.size() - step) % ring.size()]);
  }
  for (std::size_t tried = 0; offers.size() < 2 && tried < std::min(good.size(), 4 * kReach);
       ++tried) {
    const int other = good[cursor_++ % good.size()];
    if (offers.empty() || offers.front().second != other) offer(other);
  }
  if (offers.empty()) return std::nullopt;
  return std::ranges::min(offers, {}, [&](UnitPair pair) { return effort_on(pair); });
}

/// Of the first few free pairs of good units that are each other's best, the middle one by time.
std::optional<UnitPair> PairSearch::typical_pair(const std::vector<bool>& is_taken) const {
  std::vector<std::pair<double, UnitPair>> offers;
  for (const PortAssessment& port : assessment_.ports) {
    if (!port.best_link || offers.size() == 15) continue;
    const auto [a, b] = *port.best_link;
    if (!is_taken[a] && !is_taken[b] &&
        std::max(assessment_.units[a], assessment_.units[b]) == UnitStatus::kGood &&
        !assessment_.links.contains({a, b}) && !assessment_.links.contains({b, a}))
      offers.emplace_back(port.time_us, *port.best_link);
  }
  if (offers.empty()) return std::nullopt;
  std::sort(offers.begin(), offers.end());
  return offers[offers.size() / 2].second;
}

void PairSearch::add(std::span<const Measurement> forward, std::span<const Measurement> back) {
  is_stale_ = true;
  for (std::size_t i = 0; step_ == Step::kRecheck && i < forward.size(); ++i) {
    const int unit = round_[i].first;
    if (assessment_.units[unit] != UnitStatus::kSlow) continue;
    const bool is_slow = assessment_.threshold->is_slow(
        std::max(forward[i].time_us, back.empty() ? 0 : back[i].time_us));
    if (!is_slow) ++fast_rechecks_[unit];
    if (is_slow) fast_rechecks_.erase(unit);
  }
  for (const bool is_back : {false, true}) {
    const std::span<const Measurement> all = is_back ? back : forward;
    if (all.empty()) continue;
    // If even the good pair was slow, the moment was, and its times say nothing of the others.
    const bool is_void = has_control_ && assessment_.threshold->is_slow(all.back().time_us);
    for (std::size_t i = 0; i < round_.size(); ++i) {
      if (step_ == Step::kAlone && !all[i].is_wrong) {
        alone_us_ = std::max(alone_us_.value_or(0), all[i].time_us);
        continue;
      }
      if ((is_void || (has_control_ && i + 1 == round_.size())) && !all[i].is_wrong) continue;
      const auto [a, b] = round_[i];
      TestRecord& record = records_.links[key_of(is_back ? UnitPair(b, a) : UnitPair(a, b))];
      record.add(all[i]);
      ++tests_;
      if (round_.size() == 1 && !all[i].is_wrong)
        record.alone_us = std::min(record.alone_us.value_or(HUGE_VAL), all[i].time_us);
    }
  }
}

}  // namespace collbench
