#pragma once

// Where a replayed step's time goes.

#include <string>
#include <vector>

#include "reports/records/report.h"
#include "reports/writers/cells.h"

namespace collbench {

struct CaseShare {
  const Result* result;
  double share;  ///< Of the time of all replayed calls.
};

/// The largest first.
std::vector<CaseShare> shares_of(const Report& report);

/// What was assumed and what was not replayed, a sentence each. Other runs than replays have none.
std::vector<std::string> workload_notes(const Report& report);

TextTable share_table(const Report& report);

/// The same with the notes, for a terminal.
std::string share_lines(const Report& report);

}  // namespace collbench
