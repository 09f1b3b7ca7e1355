#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "reports/compare/compare.h"
#include "reports/history/runs.h"

namespace collbench {

struct HistoryCriteria {
  std::vector<SizeTolerance> tolerances = {};
  /// The level of the first run from then on is the oldest that counts.
  std::optional<std::chrono::sys_seconds> since = {};
  /// If some runs are dated later, the last one up to then is among the newest too.
  std::optional<std::chrono::sys_seconds> present = {};
};

/// A report with a `history`, its verdict and its warnings. There must be a run. Throws a
/// UsageError for a tolerance that matches no case.
Report judge_history(const DatedRuns& all, const HistoryCriteria& criteria);

}  // namespace collbench
