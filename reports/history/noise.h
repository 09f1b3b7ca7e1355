#pragma once

#include <optional>
#include <span>

namespace collbench {

/// The standard deviation of the logarithm of a case's time about its level.
struct CaseNoise {
  double deviation = 0;
  double runs = 0;  ///< How many runs of the case alone would give it as surely.
};

/// It is taken from the differences between neighbours, less the largest, so that steps and odd
/// runs do not add to it.
CaseNoise noise_of(std::span<const std::optional<double>> times_us);

/// Moves each estimate towards the cases' median, by as much as chance explains of their spread.
/// Cases that are alike then lend each other their runs, and unlike ones keep their own.
void pool_noise(std::span<CaseNoise> cases);

}  // namespace collbench
