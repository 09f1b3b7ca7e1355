#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.h"
#include "verify/health/evidence.h"
#include "verify/job/job.h"

namespace collbench {

/// The size that the whole job runs before the search.
constexpr std::uint64_t kSmallestProbeBytes = 8;

struct HealthOptions {
  HealthTerms terms;
  Duration budget = std::chrono::seconds(30);
  std::optional<Duration> duration;  ///< It takes the budget's place.
  std::optional<std::uint64_t> size;
  std::string baseline;  ///< An earlier report's path.
};

/// It also fits `options` to the budget. A timeout of zero there stands for the default.
JobKind health_job(HealthOptions health, RunOptions& options);

}  // namespace collbench
