#pragma once

#include <cmath>
#include <cstddef>
#include <optional>

#include "reports/compare/shift.h"

namespace collbench {

/// The chance of a false alarm, and of passing a regression, over all cases and all looks.
constexpr double kRisk = 0.05;

/// When a gate may look at its pairs, and how much of the risk each look spends. Half is kept for
/// the look when the budget ends.
class SequentialTest {
 public:
  static constexpr double kLastRisk = kRisk / 2;
  static constexpr int kMostPairs = 1000;

  explicit SequentialTest(std::size_t cases)
      : due_(pairs_needed(kEarlyRisk / static_cast<double>(cases))) {}

  /// Empty unless a look is due after so many pairs.
  std::optional<double> after(int pairs) {
    if (pairs < due_ || taken_ == kEarlyLooks) return std::nullopt;
    ++taken_;
    due_ = static_cast<int>(std::ceil(pairs * 1.4));
    return kEarlyRisk;
  }

 private:
  static constexpr int kEarlyLooks = 10;
  static constexpr double kEarlyRisk = (kRisk - kLastRisk) / kEarlyLooks;

  int due_;
  int taken_ = 0;
};

}  // namespace collbench
