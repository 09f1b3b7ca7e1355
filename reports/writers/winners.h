#pragma once

// What a tuning chose.

#include <string>
#include <vector>

#include "reports/records/report.h"
#include "reports/writers/cells.h"

namespace collbench {

/// The winner at each size, the rules, what was rejected, and the variables.
std::vector<TextTable> tuning_tables(const Tuning& tuning);

/// The same for a terminal.
std::string tuning_lines(const Tuning& tuning);

}  // namespace collbench
