#pragma once

#include <string>

#include "base/text_file.h"
#include "reports/records/json_text.h"
#include "reports/records/report.h"

namespace collbench {

// All throw a UsageError that names the file and the cause.

Report read_json_report(const std::string& path);
Json read_json(TextFile& file);
Report report_from(const Json& document, const std::string& path);

}  // namespace collbench
