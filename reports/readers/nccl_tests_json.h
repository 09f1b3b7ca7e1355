#pragma once

// The JSON of nccl-tests, which is one document, and of rccl-tests, which is one record for each
// time, in an array or on a line of its own.

#include <string_view>

#include "base/text_file.h"
#include "reports/readers/import.h"
#include "reports/records/json_text.h"

namespace collbench {

void read_nccl_tests_json(const Json& document, Import& import);

bool starts_as_rccl_tests_json(std::string_view start);
void read_rccl_tests_json(TextFile& file, Import& import);

}  // namespace collbench
