#pragma once

#include <string>

#include "reports/records/history.h"

namespace collbench {

/// Each case over its runs, with its levels and changes.
std::string history_charts(const History& history);

/// A curve for each size.
std::string scaling_charts(const Scaling& scaling);

}  // namespace collbench
