#pragma once

#include <string>

#include "reports/records/report.h"

namespace collbench {

/// For each case of a tuning, every algorithm's time and its speed over the default's, by size.
std::string algorithm_charts(const Report& report);

}  // namespace collbench
