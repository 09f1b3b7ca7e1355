#include "verify/health/assessment.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <set>

#include "reports/records/statistics.h"
#include "verify/health/link_assessment.h"
#include "verify/health/link_graph.h"

namespace collbench {
namespace {

class PortAssessor : LinkGraph {
 public:
  using LinkGraph::LinkGraph;

  Assessment run() && {
    if (std::ranges::any_of(links, &LinkTimes::timed)) {
      blame_wrong_data();
      set_threshold();
      find_components();
      judge_ports();
      assess_links(*this);
    } else {
      for (const LinkTimes& link : links) found.links[link.pair] = kWrong;
    }
    found.units.assign(layout.units(), kGood);
    for (int port = 0; port < ports(); ++port)
      found.units[unit_of(port)] = std::max(found.units[unit_of(port)], status(port));
    return std::move(found);
  }

 private:
  /// A fault may come and go, so right data clears nobody. A port is blamed for wrong data with two
  /// partners that have given right data with others.
  void blame_wrong_data() {
    const auto witnesses = [&](int port) {
      return std::ranges::count_if(links_of[port], [&](const LinkTimes* link) {
        const int partner = link->other(port);
        return link->record->wrong > 0 && !is_bad(status(partner)) &&
               right_tests(partner, *link) > 0;
      });
    };
    std::vector<std::pair<std::ptrdiff_t, int>> order;
    for (int port = 0; port < ports(); ++port) {
      if (found.ports[port].wrong > 0) order.emplace_back(-witnesses(port), port);
    }
    std::sort(order.begin(), order.end());
    for (const auto& [count, port] : order) {
      if (witnesses(port) >= 2) status(port) = kWrong;
    }
  }

  /// Most links may be slow, for one bad unit among four or for narrow uplinks. So the standard is
  /// what a typical port reaches on its best link, and the tests that come near it.
  void set_threshold() {
    std::vector<double> bests(ports(), HUGE_VAL);
    std::vector<double> anywhere;
    std::vector<double> under_one_switch;
    for (int port = 0; port < ports(); ++port) {
      if (found.ports[port].tests == found.ports[port].wrong) continue;
      const LinkTimes* best = std::ranges::min(links_of[port], {}, &LinkTimes::median);
      found.ports[port].best_link = best->pair;
      anywhere.push_back(bests[port] = best->median);
      if (layout.share_switch(best->pair)) under_one_switch.push_back(best->median);
    }
    const double reached = std::min(lower_median(anywhere), lower_median(under_one_switch));
    const double near = std::max(criteria.tolerance, 0.05);
    // Links that were tested often must not outweigh the rest.
    const std::size_t most = std::max<std::size_t>(2, 96 / links.size());
    std::vector<double> times;
    for (const LinkTimes& link : links) {
      if (std::max(bests[link.ports[0]], bests[link.ports[1]]) > reached * (1 + near)) continue;
      const std::size_t end = times.size() + most;
      for (const double time : link.record->times_us) {
        if (time <= reached * (1 + 2 * near) && times.size() < end) times.push_back(time);
      }
    }
    found.threshold = slow_threshold_of(times, criteria, 1.5);
    reached_.assign(ports(), HUGE_VAL);
    is_fast_in_rack_.assign(ports(), false);
    for (LinkTimes& link : links) {
      link.slow = static_cast<int>(std::ranges::count_if(
          link.record->times_us, [&](double time) { return threshold().is_slow(time); }));
      for (const int port : link.ports) {
        found.ports[port].was_fast |= link.fast() > 0;
        if (layout.share_switch(link.pair) && link.fast() > link.slow)
          is_fast_in_rack_[port] = true;
        if (link.timed() >= 2) reached_[port] = std::min(reached_[port], link.worst);
      }
    }
  }

  /// One test on a link that seems better than the port's others is too little to go by.
  bool must_repeat_best(int port) const {
    if (!found.ports[port].best_link) return false;
    const LinkTimes& best = *std::ranges::min(links_of[port], {}, &LinkTimes::median);
    const auto is_worse = [&](const LinkTimes* link) {
      return is_far_slower(link->best, best.median);
    };
    return best.timed() < 2 && (best.fast() > 0 || std::ranges::any_of(links_of[port], is_worse));
  }

  /// A narrow port is narrow with every partner. If it has done better in its rack, or far better
  /// anywhere, what slows this link lies beyond the port.
  bool speaks_of(const LinkTimes& link, int port) const {
    if (is_fast_in_rack_[port] && !layout.share_switch(link.pair) && link.fast() == 0) return false;
    return link.timed() > 0 && !is_far_slower(link.best, reached_[port]);
  }

  void judge_ports() {
    for (int port = 0; port < ports(); ++port)
      found.ports[port].must_repeat_best = must_repeat_best(port);
    // Each pass leaves out the partners that the last has blamed, and learns the fleet's noise.
    for (int pass = 0; pass < 3; ++pass) {
      std::vector<bool> is_witness(ports());
      for (int port = 0; port < ports(); ++port)
        is_witness[port] = found.ports[port].was_fast && !is_bad(status(port));
      for (int port = 0; port < ports(); ++port) {
        if (status(port) != kWrong) status(port) = speed_of(port, is_witness, pass == 2);
      }
      double slow = 1;
      double timed = 2;
      for (const LinkTimes& link : links) {
        if (!joins(link, kGood) || link.timed() == 0 || is_apart(link)) continue;
        const double weight = link.fast() > 0 ? link.timed() : std::min(link.timed(), 2);
        slow += weight * link.slow / link.timed();
        timed += weight;
      }
      slow_by_chance = slow / timed;
    }
    spare_ports_behind_switches();
    spare_ports_as_slow_as_uplinks();
  }

  UnitStatus speed_of(int port, const std::vector<bool>& is_witness, bool notes_time) {
    PortAssessment& own = found.ports[port];
    int fast = 0;
    int slow = 0;
    int slow_by_link = 0;  // One slow link that was tested often must not count against its ends.
    int partners = 0;
    double fast_partners = 0;
    std::vector<double> times;
    for (const LinkTimes* link : links_of[port]) {
      if (!is_witness[link->other(port)] || !speaks_of(*link, port)) continue;
      slow += link->slow;
      slow_by_link += std::min(link->slow, link->fast() + 2);
      fast += link->fast();
      fast_partners += static_cast<double>(link->fast()) / link->timed();
      ++partners;
      if (notes_time) std::ranges::copy(link->record->times_us, std::back_inserter(times));
    }
    if (notes_time && own.best_link) {
      own.timed = fast + slow;
      own.time_us = times.empty() ? std::ranges::min(links_of[port], {}, &LinkTimes::median)->median
                                  : median_of(std::move(times));
    }
    const bool is_mostly_slow = (slow < 3 * kSlowTests ? 5 : 3) * fast_partners <= partners;
    if (partners >= 2 && is_mostly_slow && !own.must_repeat_best && is_surely_slow(slow, fast))
      return kSlow;
    // At the resolution, one test in ten is still fast.
    const bool is_clear =
        (ports_in_unit == 1 && fast >= 2 && slow == 0) ||
        (3 * fast_partners >= partners && chance_of(fast, slow_by_link, 0.1) <= 5e-3);
    return is_clear ? kGood : kDoubtful;
  }

  /// A port takes the blame only if a good one under the same switch shows that switch to be sound:
  /// as its partner, or where the two may not meet, by being fast through the same uplink.
  void spare_ports_behind_switches() {
    std::set<std::pair<int, int>> sound;
    const auto uplink_of = [&](int port) {
      return std::pair(layout.switches[unit_of(port)], port % ports_in_unit);
    };
    for (int port = 0; layout.across == PairLayout::Across::kAlways && port < ports(); ++port) {
      if (status(port) == kGood) sound.insert(uplink_of(port));
    }
    for (int port = 0; port < ports(); ++port) {
      if (status(port) != kSlow || uplink_of(port).first < 0 || sound.contains(uplink_of(port)))
        continue;
      if (std::ranges::none_of(links_of[port], [&](const LinkTimes* link) {
            return layout.share_switch(link->pair) && status(link->other(port)) == kGood;
          }))
        status(port) = kBehindSwitch;
    }
  }

  /// With no topology, a port that is just as slow as the paths between good groups may be alone
  /// behind such a path.
  void spare_ports_as_slow_as_uplinks() {
    std::set<double> times;
    for (const LinkTimes& link : links) {
      if (joins(link, kGood) && is_apart(link) && is_far_slower(link)) times.insert(link.best);
    }
    for (int port = 0; port < ports(); ++port) {
      if (status(port) != kSlow || layout.switches[unit_of(port)] >= 0) continue;
      const double time = found.ports[port].time_us;
      const auto like = times.lower_bound(time / kLikeFactor);
      if (like != times.end() && *like <= time * kLikeFactor) status(port) = kBehindSwitch;
    }
  }

  void find_components() {
    std::vector<int>& parents = found.components;
    parents.resize(layout.units());
    std::iota(parents.begin(), parents.end(), 0);
    const auto root_of = [&](int unit) {
      while (parents[unit] != unit) unit = parents[unit] = parents[parents[unit]];
      return unit;
    };
    // An uplink may be slow in one direction only.
    std::set<UnitPair> apart;
    for (const LinkTimes& link : links) {
      if (is_far_slower(link)) apart.insert(std::minmax(link.pair.first, link.pair.second));
    }
    for (const LinkTimes& link : links) {
      const auto [a, b] = link.pair;
      if (layout.share_switch(link.pair) || !apart.contains(std::minmax(a, b))) {
        const int root = root_of(a);
        parents[root] = root_of(b);
      }
    }
    for (int unit = 0; unit < layout.units(); ++unit) parents[unit] = root_of(unit);
  }

  std::vector<double> reached_;        ///< By port, the best time that one link has always kept to.
  std::vector<bool> is_fast_in_rack_;  ///< By port.
};

}  // namespace

bool Assessment::is_settled() const {
  return std::ranges::count(units, UnitStatus::kDoubtful) == 0 &&
         std::ranges::none_of(
             links, [](const auto& link) { return link.second == UnitStatus::kDoubtful; });
}

Assessment assess(const PairRecords& records, const PairLayout& layout,
                  const SpeedCriteria& criteria) {
  return PortAssessor(records, layout, criteria).run();
}

}  // namespace collbench
