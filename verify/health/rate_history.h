#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/clock.h"

namespace collbench {

/// Each unit's mean rate in up to 100 equal steps of a run, as a share of its usual one.
class RateHistory {
 public:
  RateHistory(std::size_t units, Duration length)
      : step_(std::max<Duration>(length / 100, std::chrono::seconds(1))),
        sums_(units, std::vector<Sum>(length / step_ + 1)) {}

  void add(int unit, Duration when, double share) {
    Sum& sum = sums_[unit][std::min<std::size_t>(when / step_, sums_[unit].size() - 1)];
    sum.shares += static_cast<float>(share);
    ++sum.tests;
  }

  Duration step() const { return step_; }

  /// A step with no test has 0.
  std::vector<double> shares_of(int unit) const {
    std::vector<double> shares(sums_[unit].size());
    std::ranges::transform(sums_[unit], shares.begin(), [](const Sum& sum) {
      return sum.tests == 0 ? 0 : std::round(100.0 * sum.shares / sum.tests) / 100;
    });
    return shares;
  }

 private:
  struct Sum {
    float shares = 0;
    int tests = 0;
  };

  Duration step_;
  std::vector<std::vector<Sum>> sums_;
};

}  // namespace collbench
