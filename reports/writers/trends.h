#pragma once

// What the formats share of a history and of a scaling.

#include <string>
#include <vector>

#include "reports/records/report.h"
#include "reports/writers/cells.h"

namespace collbench {

/// A case of a history, with what belongs to it.
struct ShownTrend {
  const HistorySeries* series;
  const CaseTrend* trend;
  std::vector<const LastingChange*> changes = {};  ///< Newest first.
};

/// Regressions come first, and then the other cases that changed.
std::vector<ShownTrend> shown_trends(const History& history);

/// "+15.2% at 2026-03-05T02:00:00Z", and then its labels and the differences across it.
std::string change_line(const LastingChange& change);

/// These are for a report that has a history or a scaling.
std::vector<TextTable> trend_tables(const Report& report);
std::string trend_text(const Report& report);
std::string trend_csv(const Report& report);

}  // namespace collbench
