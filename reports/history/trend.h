#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "reports/history/levels.h"
#include "reports/history/noise.h"
#include "reports/records/history.h"

namespace collbench {

struct TrendTerms {
  double tolerance = 0.1;
  std::size_t cases = 1;      ///< In the whole history, as any of them could raise an alarm.
  std::size_t first_run = 0;  ///< Levels that ended before this run do not count.
};

struct JudgedTrend {
  CaseTrend trend;
  std::vector<LevelChange> changes = {};  ///< In runs and microseconds.
  bool ends_oddly = false;                ///< Its last time, alone, is far above its level.
};

/// Judges one case from its time in each run, of which at least one is there. It leaves to its
/// caller whether the case is missing.
JudgedTrend judge_trend(std::string id, std::vector<std::optional<double>> times_us,
                        CaseNoise noise, const TrendTerms& terms);

}  // namespace collbench
