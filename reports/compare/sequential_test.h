#pragma once

#include <cmath>
#include <cstddef>
#include <optional>

#include "reports/compare/shift.h"

namespace collbench {

/// The chance of a false alarm, and of passing a regression, over all cases and all looks.
constexpr double kRisk = 0.05;

/// When a gate may look at its pairs, and how much of the risk each look spends. Early looks spend
/// little, as they need only end the clear cases. The look when the budget ends has all the rest.
class SequentialTest {
 public:
  static constexpr int kMostPairs = 1000;

  explicit SequentialTest(std::size_t cases)
      : due_(pairs_needed(kFirstRisk / static_cast<double>(cases))) {}

  /// Empty unless a look is due after so many pairs.
  std::optional<double> after(int pairs) {
    if (pairs < due_) return std::nullopt;
    const double risk = has_looked_ ? kLaterRisk : kFirstRisk;
    has_looked_ = true;
    due_ = static_cast<int>(std::ceil(pairs * 1.4));
    unspent_ -= risk;
    return risk;
  }

  double last_risk() const { return unspent_; }

 private:
  static constexpr double kFirstRisk = kRisk / 20;  ///< Steady hardware needs no other look.
  static constexpr double kLaterRisk = kRisk / 50;  ///< At most 13 come before kMostPairs.

  int due_;
  bool has_looked_ = false;
  double unspent_ = kRisk;
};

}  // namespace collbench
