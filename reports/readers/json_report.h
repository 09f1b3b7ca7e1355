#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "reports/records/report.h"

namespace collbench {

// Both throw a UsageError that names the file and the cause.

Report read_json_report(const std::string& path);
Report report_from(const nlohmann::ordered_json& document, const std::string& path);

}  // namespace collbench
