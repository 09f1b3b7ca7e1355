#include "verify/health/link_assessment.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

namespace collbench {
namespace {

/// Of a port with its other partners, and of a link, before wrong data is put down to the link.
constexpr int kTestsOfWrongLink = 3;

class LinkAssessor {
  using enum UnitStatus;

 public:
  explicit LinkAssessor(LinkGraph& graph) : graph_(graph) {}

  void run() {
    std::vector<const LinkTimes*> inner;
    std::vector<int> unsure;
    for (const LinkTimes& link : graph_.links) {
      if (has_bad_unit(link)) continue;
      const auto [a, b] = link.ports;
      if (link.record->wrong > 0) {
        graph_.found.links[link.pair] =
            link.record->tests() >= kTestsOfWrongLink ? kWrong : kDoubtful;
        if (graph_.right_tests(a, link) < kTestsOfWrongLink) unsure.push_back(a);
        if (graph_.right_tests(b, link) < kTestsOfWrongLink) unsure.push_back(b);
      } else if (graph_.joins(link, kDoubtful)) {
        // Two units whose only other partners are behind a narrow uplink.
        const bool is_best = graph_.found.ports[a].best_link == link.pair &&
                             graph_.found.ports[b].best_link == link.pair;
        if (is_best && link.fast() == 0 && graph_.is_surely_slow(link.slow, 0))
          graph_.found.links[link.pair] = kSlow;
      } else if (graph_.status(a) == kBehindSwitch || graph_.status(b) == kBehindSwitch ||
                 (graph_.is_apart(link) && graph_.joins(link, kGood))) {
        graph_.found.wiring.push_back(link.pair);
      } else if (graph_.joins(link, kGood)) {
        inner.push_back(&link);
      }
    }
    set_wiring_aside(inner);
    set_uplinks_aside(inner);
    for (const LinkTimes* link : inner) judge_speed(*link);
    graph_.found.is_uneven |=
        std::ssize(graph_.found.wiring) >= std::ptrdiff_t{3} * graph_.ports_in_unit;
    for (const int port : unsure) graph_.status(port) = kDoubtful;
  }

 private:
  bool has_bad_unit(const LinkTimes& link) {
    return std::ranges::any_of(link.ports, [&](int port) {
      const int first = graph_.unit_of(port) * graph_.ports_in_unit;
      return is_bad(graph_.status(first)) ||
             is_bad(graph_.status(first + graph_.ports_in_unit - 1));
    });
  }

  /// Where many links are far slower, a few are tested alone. If those are then fast, pairs were
  /// sharing an uplink. If every unit has a link that is slow even so, they were built that way.
  void set_wiring_aside(std::vector<const LinkTimes*>& inner) {
    std::ptrdiff_t slow = 0;
    std::ptrdiff_t fast_alone = 0;
    std::ptrdiff_t slow_alone = 0;
    std::set<int> units;
    const LinkTimes* untried = nullptr;
    // A little slower counts too, if half of all links are.
    const auto is_slow = [](const LinkTimes* link) { return link->slow > link->fast(); };
    const bool are_most_slow = 2 * std::ranges::count_if(inner, is_slow) >= std::ssize(inner);
    const auto counts = [&](double time) {
      return are_most_slow ? graph_.threshold().is_slow(time)
                           : graph_.is_far_slower(time, graph_.threshold().typical_us);
    };
    for (const LinkTimes* link : inner) {
      const std::optional<double> alone = link->record->alone_us;
      const double time = are_most_slow ? link->median : link->best;
      if (!counts(alone ? link->worst : time)) continue;
      ++slow;
      units.insert({link->pair.first, link->pair.second});
      if (alone) ++(counts(*alone) ? slow_alone : fast_alone);
      if (!alone && (untried == nullptr || link->best > untried->best)) untried = link;
    }
    if (slow < std::ptrdiff_t{3} * graph_.ports_in_unit || 4 * slow <= std::ssize(inner)) return;
    graph_.found.is_uneven = true;
    const bool is_design = slow_alone > 0 && std::ssize(units) == graph_.layout.units();
    if (!is_design && fast_alone < std::ptrdiff_t{2} * graph_.ports_in_unit) {
      if (untried != nullptr) graph_.found.to_test_alone = untried->pair;
      return;
    }
    std::erase_if(inner, [&](const LinkTimes* link) {
      const bool is_wiring =
          (is_design ? link->slow > 0 : link->fast() == 0 && !link->record->alone_us) &&
          !graph_.layout.share_switch(link->pair);
      if (is_wiring) graph_.found.wiring.push_back(link->pair);
      return is_wiring;
    });
  }

  /// A link between two racks is held against others between those, or if they are few, any two.
  void set_uplinks_aside(std::vector<const LinkTimes*>& inner) {
    constexpr UnitPair kAnyTwo(-1, -1);
    const auto racks_of = [&](const LinkTimes* link) {
      return UnitPair(graph_.layout.switches[link->pair.first],
                      graph_.layout.switches[link->pair.second]);
    };
    const auto crosses = [&](const LinkTimes* link) {
      const auto [from, to] = racks_of(link);
      return from != to && graph_.layout.across != PairLayout::Across::kAlways;
    };
    std::map<UnitPair, std::vector<double>> times;
    for (const LinkTimes* link : inner) {
      if (!crosses(link)) continue;
      times[racks_of(link)].push_back(link->median);
      times[kAnyTwo].push_back(link->median);
    }
    std::map<UnitPair, double> usual;
    for (const auto& [racks, own] : times) {
      if (own.size() >= 3 || racks == kAnyTwo) usual[racks] = lower_median(own);
    }
    std::erase_if(inner, [&](const LinkTimes* link) {
      if (!crosses(link) || link->slow <= link->fast()) return false;
      const double time = usual.at(usual.contains(racks_of(link)) ? racks_of(link) : kAnyTwo);
      const bool is_wiring =
          time > graph_.threshold().typical_us * (1 + graph_.threshold().margin / 2) &&
          link->median <= time * (1 + graph_.threshold().margin);
      if (is_wiring) graph_.found.wiring.push_back(link->pair);
      return is_wiring;
    });
  }

  /// The port's usual time on its other links that have been fast; 0 if it has none.
  double time_with_others(int port, const LinkTimes& but) const {
    std::vector<double> times;
    for (const LinkTimes* link : graph_.links_of[port]) {
      if (link != &but && link->fast() > 0) times.push_back(link->median);
    }
    return times.empty() ? 0 : std::min(median_of(std::move(times)), graph_.threshold().slowest_us);
  }

  void judge_speed(const LinkTimes& link) {
    const SlowThreshold& fleet = graph_.threshold();
    const bool is_one_way = graph_.ports_in_unit == 2;
    if (is_one_way && link.worst * (1 + 2 * fleet.margin) < fleet.typical_us) {
      if (link.timed() < 4) graph_.found.links[link.pair] = kDoubtful;
      if (link.timed() >= 4) graph_.found.fast_outlier = link.pair;
    }
    // An all_reduce is too noisy to judge one link by, unless the user has set a limit.
    if (!is_one_way && link.median <= graph_.criteria.slowest_us.value_or(HUGE_VAL)) return;
    const std::optional<double> alone = link.record->alone_us;
    if (link.slow <= link.fast() || (alone && !fleet.is_slow(*alone))) return;
    // An end that is a little slow, though within the tolerance, may push a link over it.
    const auto is_like_its_end = [&](int port) {
      return link.median <= time_with_others(port, link) * fleet.slowest_us / fleet.typical_us;
    };
    if (is_one_way && link.timed() >= 3 && std::ranges::any_of(link.ports, is_like_its_end)) return;
    // A link that is fast in one test of five is noise, not a fault.
    const bool is_mostly_slow = 5 * link.fast() <= link.slow;
    if (!is_mostly_slow && link.timed() >= 2 * kSlowTests) return;
    const bool is_slow = is_mostly_slow && graph_.is_surely_slow(link.slow, link.fast());
    graph_.found.links[link.pair] = is_slow && alone ? kSlow : kDoubtful;
    if (is_slow && !alone) graph_.found.to_test_alone = link.pair;
  }

  LinkGraph& graph_;
};

}  // namespace

void assess_links(LinkGraph& graph) { LinkAssessor(graph).run(); }

}  // namespace collbench
