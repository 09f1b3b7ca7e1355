#pragma once

// What the assessments of ports and of links both work on.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "reports/records/statistics.h"
#include "verify/health/assessment.h"

namespace collbench {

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

inline double lower_median(std::vector<double> values) {
  if (values.empty()) return HUGE_VAL;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// A bound on the chance of so many hits, if each test is one with chance `each`.
inline double chance_of(int hits, int misses, double each) {
  double chance = std::pow(each, hits);
  for (int i = 1; i <= misses; ++i) chance *= static_cast<double>(hits + i) / i;
  return chance;
}

/// The tests of pairs by link and by port, and what has been found in them so far.
struct LinkGraph {
  using enum UnitStatus;

  LinkGraph(const PairRecords& records, const PairLayout& wiring, const SpeedCriteria& speed)
      : layout(wiring),
        criteria(speed),
        ports_in_unit(records.ports_in_unit()),
        links_of(static_cast<std::size_t>(layout.units()) * ports_in_unit) {
    found.ports.resize(links_of.size());
    links.reserve(records.links.size());
    for (const auto& [pair, record] : records.links) {
      LinkTimes& link = links.emplace_back(LinkTimes{
          pair, {pair.first * ports_in_unit, (pair.second + 1) * ports_in_unit - 1}, &record});
      if (link.timed() > 0) {
        link.best = std::ranges::min(record.times_us);
        link.median = median_of(record.times_us);
        link.worst = std::ranges::max(record.times_us);
      }
      for (const int port : link.ports) {
        links_of[port].push_back(&link);
        found.ports[port].tests += record.tests();
        found.ports[port].wrong += record.wrong;
      }
    }
  }

  LinkGraph(const LinkGraph&) = delete;
  LinkGraph& operator=(const LinkGraph&) = delete;

  int ports() const { return static_cast<int>(links_of.size()); }
  int unit_of(int port) const { return port / ports_in_unit; }
  UnitStatus& status(int port) { return found.ports[port].status; }
  const SlowThreshold& threshold() const { return found.threshold.value(); }

  bool joins(const LinkTimes& link, UnitStatus both) {
    return status(link.ports[0]) == both && status(link.ports[1]) == both;
  }

  /// Slow, and by so much more than `than_us` that noise is not the cause.
  bool is_far_slower(double time_us, double than_us) const {
    return threshold().is_slow(time_us) &&
           time_us > than_us * (1 + std::clamp(2 * threshold().margin, kLikeFactor - 1, 0.5));
  }

  int right_tests(int port, const LinkTimes& but) const {
    return found.ports[port].tests - found.ports[port].wrong - but.timed();
  }

  /// Whether so many slow tests would hardly come about by chance anywhere in this fleet.
  bool is_surely_slow(int slow, int fast) const {
    return slow >= kSlowTests && chance_of(slow, fast, slow_by_chance) * ports() <= 1e-3;
  }

  bool is_far_slower(const LinkTimes& link) const {
    return link.timed() > 0 && is_far_slower(link.best, threshold().typical_us);
  }

  bool is_apart(const LinkTimes& link) const {
    return found.components[link.pair.first] != found.components[link.pair.second];
  }

  const PairLayout& layout;
  const SpeedCriteria& criteria;
  int ports_in_unit;
  std::vector<LinkTimes> links;
  std::vector<std::vector<const LinkTimes*>> links_of;  ///< By port.
  double slow_by_chance = 1;  ///< The share of slow tests between good ports.
  Assessment found;
};

}  // namespace collbench
