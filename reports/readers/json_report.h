#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/text_file.h"
#include "reports/records/report.h"

namespace collbench {

// All throw a UsageError that names the file and the cause.

Report read_json_report(const std::string& path);
nlohmann::ordered_json read_json(TextFile& file);
Report report_from(const nlohmann::ordered_json& document, const std::string& path);

}  // namespace collbench
