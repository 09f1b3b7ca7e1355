#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "reports/compare/sequential_test.h"
#include "reports/compare/setups.h"

namespace collbench {

struct SizeTolerance {
  std::optional<std::pair<std::uint64_t, std::uint64_t>> sizes;
  double share;
};

struct Criteria {
  /// The last that has a case's size holds, and failing that the last with no sizes.
  std::vector<SizeTolerance> tolerances = {};
  std::set<Aspect> allowed = {};
  bool is_paired = false;  ///< Launch k of each side ran together, in random order.
  double risk = kRisk;
};

/// A launch is one observation. The result has the candidate's set-up and medians. Neither side may
/// be empty. Throws a UsageError for unlike set-ups.
Report compare(std::span<const Report> baseline, std::span<const Report> candidate,
               const Criteria& criteria);

}  // namespace collbench
