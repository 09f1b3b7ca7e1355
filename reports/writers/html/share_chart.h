#pragma once

#include <string>

#include "reports/records/report.h"

namespace collbench {

/// Bars for a replay's collectives and for its largest cases.
std::string share_chart(const Report& report);

}  // namespace collbench
