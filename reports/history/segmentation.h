#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace collbench {

/// The fewest runs that make a level.
constexpr std::size_t kLastingRuns = 3;

/// Where each segment after the first begins, in the cut into constant levels that has the least
/// biweight loss plus a penalty for each change (Fearnhead and Rigaill, "Changepoint Detection in
/// the Presence of Outliers"). The penalty is low, so these are only candidates. `noise` is above
/// 0.
std::vector<std::size_t> candidate_changes(std::span<const double> values, double noise);

}  // namespace collbench
