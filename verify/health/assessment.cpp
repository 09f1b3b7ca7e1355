#include "verify/health/assessment.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "reports/records/statistics.h"

namespace collbench {
namespace {

/// Of a port with its other partners, and of a link, before wrong data is put down to the link.
constexpr int kTestsOfWrongLink = 3;

/// Two times within this factor may have one cause, whatever the tolerance.
constexpr double kLikeFactor = 1.2;

struct LinkTimes {
  UnitPair pair;
  std::array<int, 2> ports;
  const TestRecord* record;
  double best = HUGE_VAL;
  double median = HUGE_VAL;
  double worst = HUGE_VAL;
  int slow = 0;

  int timed() const { return static_cast<int>(record->times_us.size()); }
  int fast() const { return timed() - slow; }
  int other(int port) const { return ports[0] == port ? ports[1] : ports[0]; }
};

double lower_median(std::vector<double> values) {
  if (values.empty()) return HUGE_VAL;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// A bound on the chance of so many hits, if each test is one with chance `each`.
double chance_of(int hits, int misses, double each) {
  double chance = std::pow(each, hits);
  for (int i = 1; i <= misses; ++i) chance *= static_cast<double>(hits + i) / i;
  return chance;
}

class Assessor {
  using enum UnitStatus;

 public:
  Assessor(const PairRecords& records, const PairLayout& layout, const SpeedCriteria& criteria)
      : layout_(layout),
        criteria_(criteria),
        ports_in_unit_(records.ports_in_unit()),
        links_of_(static_cast<std::size_t>(layout.units()) * ports_in_unit_) {
    found_.ports.resize(links_of_.size());
    links_.reserve(records.links.size());
    for (const auto& [pair, record] : records.links) {
      LinkTimes& link = links_.emplace_back(LinkTimes{
          pair, {pair.first * ports_in_unit_, (pair.second + 1) * ports_in_unit_ - 1}, &record});
      if (link.timed() > 0) {
        link.best = std::ranges::min(record.times_us);
        link.median = median_of(record.times_us);
        link.worst = std::ranges::max(record.times_us);
      }
      for (const int port : link.ports) {
        links_of_[port].push_back(&link);
        found_.ports[port].tests += record.tests();
        found_.ports[port].wrong += record.wrong;
      }
    }
  }

  Assessment run() && {
    if (std::ranges::any_of(links_, &LinkTimes::timed)) {
      blame_wrong_data();
      set_threshold();
      find_components();
      judge_ports();
      judge_links();
    } else {
      for (const LinkTimes& link : links_) found_.links[link.pair] = kWrong;
    }
    found_.units.assign(layout_.units(), kGood);
    for (int port = 0; port < ports(); ++port)
      found_.units[unit_of(port)] = std::max(found_.units[unit_of(port)], status(port));
    return std::move(found_);
  }

 private:
  int ports() const { return static_cast<int>(links_of_.size()); }
  int unit_of(int port) const { return port / ports_in_unit_; }
  UnitStatus& status(int port) { return found_.ports[port].status; }
  const SlowThreshold& threshold() const { return found_.threshold.value(); }

  bool has_bad_unit(const LinkTimes& link) {
    return std::ranges::any_of(link.ports, [&](int port) {
      const int first = unit_of(port) * ports_in_unit_;
      return is_bad(status(first)) || is_bad(status(first + ports_in_unit_ - 1));
    });
  }

  bool joins(const LinkTimes& link, UnitStatus both) {
    return status(link.ports[0]) == both && status(link.ports[1]) == both;
  }

  /// Slow, and by so much more than `than_us` that noise is not the cause.
  bool is_far_slower(double time_us, double than_us) const {
    return threshold().is_slow(time_us) &&
           time_us > than_us * (1 + std::clamp(2 * threshold().margin, kLikeFactor - 1, 0.5));
  }

  int right_tests(int port, const LinkTimes& but) const {
    return found_.ports[port].tests - found_.ports[port].wrong - but.timed();
  }

  /// A fault may come and go, so right data clears nobody. A port is blamed for wrong data with two
  /// partners that have given right data with others.
  void blame_wrong_data() {
    const auto witnesses = [&](int port) {
      return std::ranges::count_if(links_of_[port], [&](const LinkTimes* link) {
        const int partner = link->other(port);
        return link->record->wrong > 0 && !is_bad(status(partner)) &&
               right_tests(partner, *link) > 0;
      });
    };
    std::vector<std::pair<std::ptrdiff_t, int>> order;
    for (int port = 0; port < ports(); ++port) {
      if (found_.ports[port].wrong > 0) order.emplace_back(-witnesses(port), port);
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
      if (found_.ports[port].tests == found_.ports[port].wrong) continue;
      const LinkTimes* best = std::ranges::min(links_of_[port], {}, &LinkTimes::median);
      found_.ports[port].best_link = best->pair;
      anywhere.push_back(bests[port] = best->median);
      if (layout_.share_switch(best->pair)) under_one_switch.push_back(best->median);
    }
    const double reached = std::min(lower_median(anywhere), lower_median(under_one_switch));
    const double near = std::max(criteria_.tolerance, 0.05);
    // Links that were tested often must not outweigh the rest.
    const std::size_t most = std::max<std::size_t>(2, 96 / links_.size());
    std::vector<double> times;
    for (const LinkTimes& link : links_) {
      if (std::max(bests[link.ports[0]], bests[link.ports[1]]) > reached * (1 + near)) continue;
      const std::size_t end = times.size() + most;
      for (const double time : link.record->times_us) {
        if (time <= reached * (1 + 2 * near) && times.size() < end) times.push_back(time);
      }
    }
    found_.threshold = slow_threshold_of(times, criteria_, 1.5);
    reached_.assign(ports(), HUGE_VAL);
    is_fast_in_rack_.assign(ports(), false);
    for (LinkTimes& link : links_) {
      link.slow = static_cast<int>(std::ranges::count_if(
          link.record->times_us, [&](double time) { return threshold().is_slow(time); }));
      for (const int port : link.ports) {
        found_.ports[port].was_fast |= link.fast() > 0;
        if (layout_.share_switch(link.pair) && link.fast() > link.slow)
          is_fast_in_rack_[port] = true;
        if (link.timed() >= 2) reached_[port] = std::min(reached_[port], link.worst);
      }
    }
  }

  /// One test on a link that seems better than the port's others is too little to go by.
  bool must_repeat_best(int port) const {
    if (!found_.ports[port].best_link) return false;
    const LinkTimes& best = *std::ranges::min(links_of_[port], {}, &LinkTimes::median);
    const auto is_worse = [&](const LinkTimes* link) {
      return is_far_slower(link->best, best.median);
    };
    return best.timed() < 2 && (best.fast() > 0 || std::ranges::any_of(links_of_[port], is_worse));
  }

  /// A narrow port is narrow with every partner. If it has done better in its rack, or far better
  /// anywhere, what slows
  /// this link lies beyond the port.
  bool speaks_of(const LinkTimes& link, int port) const {
    if (is_fast_in_rack_[port] && !layout_.share_switch(link.pair) && link.fast() == 0)
      return false;
    return link.timed() > 0 && !is_far_slower(link.best, reached_[port]);
  }

  /// Whether so many slow tests would hardly come about by chance anywhere in this fleet.
  bool is_surely_slow(int slow, int fast) const {
    return slow >= kSlowTests && chance_of(slow, fast, slow_by_chance_) * ports() <= 1e-3;
  }

  void judge_ports() {
    for (int port = 0; port < ports(); ++port)
      found_.ports[port].must_repeat_best = must_repeat_best(port);
    // Each pass leaves out the partners that the last has blamed, and learns the fleet's noise.
    for (int pass = 0; pass < 3; ++pass) {
      std::vector<bool> is_witness(ports());
      for (int port = 0; port < ports(); ++port)
        is_witness[port] = found_.ports[port].was_fast && !is_bad(status(port));
      for (int port = 0; port < ports(); ++port) {
        if (status(port) != kWrong) status(port) = speed_of(port, is_witness, pass == 2);
      }
      double slow = 1;
      double timed = 2;
      for (const LinkTimes& link : links_) {
        if (!joins(link, kGood) || link.timed() == 0 || is_apart(link)) continue;
        const double weight = link.fast() > 0 ? link.timed() : std::min(link.timed(), 2);
        slow += weight * link.slow / link.timed();
        timed += weight;
      }
      slow_by_chance_ = slow / timed;
    }
    spare_ports_behind_switches();
    spare_ports_as_slow_as_uplinks();
  }

  UnitStatus speed_of(int port, const std::vector<bool>& is_witness, bool notes_time) {
    PortAssessment& own = found_.ports[port];
    int fast = 0;
    int slow = 0;
    int slow_by_link = 0;  // One slow link that was tested often must not count against its ends.
    int partners = 0;
    double fast_partners = 0;
    std::vector<double> times;
    for (const LinkTimes* link : links_of_[port]) {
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
      own.time_us = times.empty()
                        ? std::ranges::min(links_of_[port], {}, &LinkTimes::median)->median
                        : median_of(std::move(times));
    }
    const bool is_mostly_slow = (slow < 3 * kSlowTests ? 5 : 3) * fast_partners <= partners;
    if (partners >= 2 && is_mostly_slow && !own.must_repeat_best && is_surely_slow(slow, fast))
      return kSlow;
    // At the resolution, one test in ten is still fast.
    const bool is_clear =
        (ports_in_unit_ == 1 && fast >= 2 && slow == 0) ||
        (3 * fast_partners >= partners && chance_of(fast, slow_by_link, 0.1) <= 5e-3);
    return is_clear ? kGood : kDoubtful;
  }

  /// A port takes the blame only if a good one under the same switch shows that switch to be sound:
  /// as its partner, or where the two may not meet, by being fast through the same uplink.
  void spare_ports_behind_switches() {
    std::set<std::pair<int, int>> sound;
    const auto uplink_of = [&](int port) {
      return std::pair(layout_.switches[unit_of(port)], port % ports_in_unit_);
    };
    for (int port = 0; layout_.across == PairLayout::Across::kAlways && port < ports(); ++port) {
      if (status(port) == kGood) sound.insert(uplink_of(port));
    }
    for (int port = 0; port < ports(); ++port) {
      if (status(port) != kSlow || uplink_of(port).first < 0 || sound.contains(uplink_of(port)))
        continue;
      if (std::ranges::none_of(links_of_[port], [&](const LinkTimes* link) {
            return layout_.share_switch(link->pair) && status(link->other(port)) == kGood;
          }))
        status(port) = kBehindSwitch;
    }
  }

  /// With no topology, a port that is just as slow as the paths between good groups may be alone
  /// behind such a path.
  void spare_ports_as_slow_as_uplinks() {
    std::set<double> times;
    for (const LinkTimes& link : links_) {
      if (joins(link, kGood) && is_apart(link) && is_far_slower(link)) times.insert(link.best);
    }
    for (int port = 0; port < ports(); ++port) {
      if (status(port) != kSlow || layout_.switches[unit_of(port)] >= 0) continue;
      const double time = found_.ports[port].time_us;
      const auto like = times.lower_bound(time / kLikeFactor);
      if (like != times.end() && *like <= time * kLikeFactor) status(port) = kBehindSwitch;
    }
  }

  bool is_far_slower(const LinkTimes& link) const {
    return link.timed() > 0 && is_far_slower(link.best, threshold().typical_us);
  }

  bool is_apart(const LinkTimes& link) const {
    return found_.components[link.pair.first] != found_.components[link.pair.second];
  }

  void find_components() {
    std::vector<int>& parents = found_.components;
    parents.resize(layout_.units());
    std::iota(parents.begin(), parents.end(), 0);
    const auto root_of = [&](int unit) {
      while (parents[unit] != unit) unit = parents[unit] = parents[parents[unit]];
      return unit;
    };
    // An uplink may be slow in one direction only.
    std::set<UnitPair> apart;
    for (const LinkTimes& link : links_) {
      if (is_far_slower(link)) apart.insert(std::minmax(link.pair.first, link.pair.second));
    }
    for (const LinkTimes& link : links_) {
      const auto [a, b] = link.pair;
      if (layout_.share_switch(link.pair) || !apart.contains(std::minmax(a, b))) {
        const int root = root_of(a);
        parents[root] = root_of(b);
      }
    }
    for (int unit = 0; unit < layout_.units(); ++unit) parents[unit] = root_of(unit);
  }

  void judge_links() {
    std::vector<const LinkTimes*> inner;
    std::vector<int> unsure;
    for (const LinkTimes& link : links_) {
      if (has_bad_unit(link)) continue;
      const auto [a, b] = link.ports;
      if (link.record->wrong > 0) {
        found_.links[link.pair] = link.record->tests() >= kTestsOfWrongLink ? kWrong : kDoubtful;
        if (right_tests(a, link) < kTestsOfWrongLink) unsure.push_back(a);
        if (right_tests(b, link) < kTestsOfWrongLink) unsure.push_back(b);
      } else if (joins(link, kDoubtful)) {
        // Two units whose only other partners are behind a narrow uplink.
        const bool is_best =
            found_.ports[a].best_link == link.pair && found_.ports[b].best_link == link.pair;
        if (is_best && link.fast() == 0 && is_surely_slow(link.slow, 0))
          found_.links[link.pair] = kSlow;
      } else if (status(a) == kBehindSwitch || status(b) == kBehindSwitch ||
                 (is_apart(link) && joins(link, kGood))) {
        found_.wiring.push_back(link.pair);
      } else if (joins(link, kGood)) {
        inner.push_back(&link);
      }
    }
    set_wiring_aside(inner);
    set_uplinks_aside(inner);
    for (const LinkTimes* link : inner) judge_speed(*link);
    found_.is_uneven |= std::ssize(found_.wiring) >= std::ptrdiff_t{3} * ports_in_unit_;
    for (const int port : unsure) status(port) = kDoubtful;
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
      return are_most_slow ? threshold().is_slow(time)
                           : is_far_slower(time, threshold().typical_us);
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
    if (slow < std::ptrdiff_t{3} * ports_in_unit_ || 4 * slow <= std::ssize(inner)) return;
    found_.is_uneven = true;
    const bool is_design = slow_alone > 0 && std::ssize(units) == layout_.units();
    if (!is_design && fast_alone < std::ptrdiff_t{2} * ports_in_unit_) {
      if (untried != nullptr) found_.to_test_alone = untried->pair;
      return;
    }
    std::erase_if(inner, [&](const LinkTimes* link) {
      const bool is_wiring =
          (is_design ? link->slow > 0 : link->fast() == 0 && !link->record->alone_us) &&
          !layout_.share_switch(link->pair);
      if (is_wiring) found_.wiring.push_back(link->pair);
      return is_wiring;
    });
  }

  /// A link between two racks is held against others between those, or if they are few, any two.
  void set_uplinks_aside(std::vector<const LinkTimes*>& inner) {
    constexpr UnitPair kAnyTwo(-1, -1);
    const auto racks_of = [&](const LinkTimes* link) {
      return UnitPair(layout_.switches[link->pair.first], layout_.switches[link->pair.second]);
    };
    const auto crosses = [&](const LinkTimes* link) {
      const auto [from, to] = racks_of(link);
      return from != to && layout_.across != PairLayout::Across::kAlways;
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
      const bool is_wiring = time > threshold().typical_us * (1 + threshold().margin / 2) &&
                             link->median <= time * (1 + threshold().margin);
      if (is_wiring) found_.wiring.push_back(link->pair);
      return is_wiring;
    });
  }

  /// The port's usual time on its other links that have been fast; 0 if it has none.
  double time_with_others(int port, const LinkTimes& but) const {
    std::vector<double> times;
    for (const LinkTimes* link : links_of_[port]) {
      if (link != &but && link->fast() > 0) times.push_back(link->median);
    }
    return times.empty() ? 0 : std::min(median_of(std::move(times)), threshold().slowest_us);
  }

  void judge_speed(const LinkTimes& link) {
    const SlowThreshold& fleet = threshold();
    const bool is_one_way = ports_in_unit_ == 2;
    if (is_one_way && link.worst * (1 + 2 * fleet.margin) < fleet.typical_us) {
      if (link.timed() < 4) found_.links[link.pair] = kDoubtful;
      if (link.timed() >= 4) found_.fast_outlier = link.pair;
    }
    // An all_reduce is too noisy to judge one link by, unless the user has set a limit.
    if (!is_one_way && link.median <= criteria_.slowest_us.value_or(HUGE_VAL)) return;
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
    const bool is_slow = is_mostly_slow && is_surely_slow(link.slow, link.fast());
    found_.links[link.pair] = is_slow && alone ? kSlow : kDoubtful;
    if (is_slow && !alone) found_.to_test_alone = link.pair;
  }

  const PairLayout& layout_;
  const SpeedCriteria& criteria_;
  int ports_in_unit_;
  std::vector<LinkTimes> links_;
  std::vector<std::vector<const LinkTimes*>> links_of_;  ///< By port.
  std::vector<double> reached_;        ///< By port, the best time that one link has always kept to.
  std::vector<bool> is_fast_in_rack_;  ///< By port.
  double slow_by_chance_ = 1;          ///< The share of slow tests between good ports.
  Assessment found_;
};

}  // namespace

bool Assessment::is_settled() const {
  return std::ranges::count(units, UnitStatus::kDoubtful) == 0 &&
         std::ranges::none_of(
             links, [](const auto& link) { return link.second == UnitStatus::kDoubtful; });
}

Assessment assess(const PairRecords& records, const PairLayout& layout,
                  const SpeedCriteria& criteria) {
  return Assessor(records, layout, criteria).run();
}

}  // namespace collbench
