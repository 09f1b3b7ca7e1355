#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "base/text.h"
#include "reports/history/history.h"
#include "reports/live/publisher.h"
#include "reports/readers/import.h"

namespace collbench {

struct HistoryOptions {
  HistoryCriteria criteria;
  Hints hints;
  std::optional<std::chrono::sys_seconds> date;  ///< For the one file that has none.
  Labels labels;
  std::vector<OutputRequest> outputs;
};

/// Judges the reports and logs at `paths`, which may be folders of any depth, and returns the exit
/// code. Throws a UsageError that names each file that it could not read.
int publish_history(const Words& paths, const HistoryOptions& options);

}  // namespace collbench
