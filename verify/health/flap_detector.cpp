#include "verify/health/flap_detector.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace collbench {
namespace {

constexpr std::size_t kEpisodesKept = 100;
/// A slowdown that has not ended after this long is more than a moment.
constexpr auto kLastingSlowdown = std::chrono::seconds(10);

/// A bound on the chance that a Poisson variable of this mean reaches `count`.
double chance_of_at_least(int count, double mean) {
  if (mean >= count) return 1;
  double log_term = -mean;
  for (int i = 1; i <= count; ++i) log_term += std::log(mean / i);
  return std::exp(log_term) / (1 - mean / (count + 1));
}

}  // namespace

void FlapDetector::Track::add_slow(int partner, Episode when) {
  if (run++ == 0) {
    first_partner = partner;
    first_neighbour = -1;
    has_two_partners = is_own = false;
    latest.from = when.from;
  }
  usual = 0;
  has_two_partners |= partner != first_partner;
  if (is_counted) slow_time += when.to - latest.to;
  latest.to = when.to;
  if (is_counted && std::ssize(episodes) == count) episodes.back() = latest;
}

void FlapDetector::Track::count_episode() {
  if (std::exchange(is_counted, true)) return;
  ++count;
  slow_time += latest.to - latest.from;
  if (episodes.size() < kEpisodesKept) episodes.push_back(latest);
}

FlapDetector::FlapDetector(std::vector<int> switches, double typical_us, EpisodeRule rule)
    : switches_(std::move(switches)),
      typical_us_(typical_us),
      rule_(rule),
      units_(switches_.size()) {}

double FlapDetector::note_time(UnitPair way, double time_us) {
  double& best = best_us_.try_emplace(way, time_us).first->second;
  return best = std::min(best, time_us);
}

double FlapDetector::slowness_of(UnitPair way, double time_us) {
  return time_us / std::max(note_time(way, time_us), typical_us_);
}

PairRound FlapDetector::add(std::span<const Test> round, bool are_neighbours, Episode when) {
  watched_ = {std::min(watched_.from, when.from), when.to};
  std::vector<std::array<bool, 2>> slow;
  PairRound slow_pairs;
  std::size_t slow_ways = 0;
  for (const auto& [pair, forward_us, back_us] : round) {
    const double forward = slowness_of(pair, forward_us);
    const double back = slowness_of({pair.second, pair.first}, back_us);
    slow.push_back({is_slow(forward), is_slow(back)});
    if (slow.back()[0] || slow.back()[1]) slow_pairs.push_back(pair);
    slow_ways += std::ranges::count(slow.back(), true);
  }
  ++rounds_;
  // One bad uplink may slow most pairs that are not neighbours.
  const std::size_t ways = 2 * round.size();
  if (round.size() > 1 && slow_ways > (are_neighbours ? ways * 2 / 3 : ways - 1)) {
    ++shared_rounds_;
    return {};
  }
  follow_units(round, slow, when);
  if (!are_neighbours) follow_switches(round, slow, when);
  for (std::size_t i = 0; i < round.size(); ++i) {
    Track& link = links_[std::minmax(round[i].pair.first, round[i].pair.second)];
    slow[i][0] || slow[i][1] ? link.add_slow(0, when) : link.add_fast();
    if (are_neighbours) neighbours_.insert(std::minmax(round[i].pair.first, round[i].pair.second));
    if (link.run >= 2) link.count_episode();
  }
  return slow_pairs;
}

void FlapDetector::follow_units(std::span<const Test> round,
                                const std::vector<std::array<bool, 2>>& slow, Episode when) {
  for (std::size_t i = 0; i < round.size(); ++i) {
    for (const int side : {0, 1}) {
      const auto [a, b] = round[i].pair;
      const auto [unit, partner] = side == 0 ? UnitPair(a, b) : UnitPair(b, a);
      Track& track = units_[unit];
      if (!slow[i][0] && !slow[i][1]) {
        // One test on a link that has never been fast does not show that its ends are.
        const bool is_fast =
            !is_slow(std::max(round[i].forward_us, round[i].back_us) / typical_us_);
        if (is_fast || ++track.usual >= 2) track.add_fast();
        continue;
      }
      track.add_slow(partner, when);
      track.slow_tests[0] += slow[i][side] && track.has_two_partners ? 1 : 0;
      track.slow_tests[1] += slow[i][1 - side] && track.has_two_partners ? 1 : 0;
      // With no topology, one of its two neighbours may be under another switch.
      const int apart = std::abs(unit - partner);
      const bool is_neighbour = apart == 1 || apart + 1 == std::ssize(units_);
      if (is_neighbour && track.first_neighbour < 0) track.first_neighbour = partner;
      track.is_own |= switches_[unit] < 0 ? is_neighbour && partner != track.first_neighbour
                                          : switches_[unit] == switches_[partner];
      if (track.run >= rule_.shortest_run && track.has_two_partners && track.is_own)
        track.count_episode();
    }
  }
}

// An uplink is slow in a round if all pairs through it are.
void FlapDetector::follow_switches(std::span<const Test> round,
                                   const std::vector<std::array<bool, 2>>& slow, Episode when) {
  std::map<int, std::vector<int>> slow_towards;
  std::set<int> fast;
  for (std::size_t i = 0; i < round.size(); ++i) {
    const int a = switches_[round[i].pair.first];
    const int b = switches_[round[i].pair.second];
    if (a == b || std::min(a, b) < 0) continue;
    if (slow[i][0] || slow[i][1]) {
      slow_towards[a].push_back(b);
      slow_towards[b].push_back(a);
    } else {
      fast.insert({a, b});
    }
  }
  for (const int above : fast) uplinks_[above].add_fast();
  for (const auto& [above, others] : slow_towards) {
    if (fast.contains(above)) continue;
    Track& track = uplinks_[above];
    for (const int other : others) track.add_slow(other, when);
    if (track.run >= rule_.shortest_run && track.has_two_partners) track.count_episode();
  }
}

// Every part has a slow moment now and then. One flaps if it has far more than the others do.
void FlapDetector::find_flaps(Flap::Part part,
                              std::vector<std::pair<UnitPair, const Track*>> tracks,
                              std::vector<Flap>& found) const {
  std::ranges::stable_sort(tracks, std::greater{},
                           [](const auto& entry) { return entry.second->count; });
  const auto parts = static_cast<double>(tracks.size());
  const int fewest = part == Flap::Part::kLink ? 3 : 2;
  double rest = 0.1;
  for (const auto& [which, track] : tracks) rest += track->count;
  std::size_t flapping = 0;
  for (std::size_t top = 1; top <= tracks.size() / 3; ++top) {
    const int count = tracks[top - 1].second->count;
    rest -= count;
    if (count < fewest) break;
    const double mean = rest / (parts - static_cast<double>(top));
    if (chance_of_at_least(count, mean) * parts <= 0.01) flapping = top;
  }
  for (std::size_t place = 0; place < tracks.size(); ++place) {
    const auto& [which, track] = tracks[place];
    const bool has_lasted =
        track->is_counted && track->latest.to - track->latest.from >= kLastingSlowdown;
    const bool is_mostly_slow =
        track->slow_time >= kLastingSlowdown && 2 * track->slow_time > watched_.to - watched_.from;
    const bool is_sure = place < flapping || has_lasted || is_mostly_slow;
    const bool is_open = track->is_counted && part != Flap::Part::kLink;
    if (is_sure || is_open || track->count >= fewest)
      found.push_back({part, which, is_sure, track->count == 1 && track->is_counted, track->count,
                       track->episodes, track->slow_tests});
  }
}

std::vector<Flap> FlapDetector::flaps() const {
  std::vector<Flap> found;
  std::vector<std::pair<UnitPair, const Track*>> tracks;
  tracks.reserve(units_.size());
  for (int unit = 0; unit < std::ssize(units_); ++unit)
    tracks.emplace_back(UnitPair(unit, unit), &units_[unit]);
  find_flaps(Flap::Part::kUnit, std::exchange(tracks, {}), found);
  for (const auto& [above, track] : uplinks_) tracks.emplace_back(UnitPair(above, above), &track);
  find_flaps(Flap::Part::kSwitch, std::exchange(tracks, {}), found);
  // An unknown switch that flaps takes most distant links with it, but few between neighbours.
  for (const bool are_neighbours : {true, false}) {
    for (const auto& [pair, track] : links_) {
      if (neighbours_.contains(pair) == are_neighbours) tracks.emplace_back(pair, &track);
    }
    find_flaps(Flap::Part::kLink, std::exchange(tracks, {}), found);
  }
  return found;
}

std::vector<int> FlapDetector::units_with_episodes() const {
  std::vector<int> units;
  for (int unit = 0; unit < std::ssize(units_); ++unit) {
    if (units_[unit].count > 0) units.push_back(unit);
  }
  return units;
}

}  // namespace collbench
