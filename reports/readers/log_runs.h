#pragma once

#include "base/text_file.h"
#include "reports/readers/import.h"

namespace collbench {

/// Splits a text log into runs, has each read by its tool's reader, and fails those that did not
/// end well.
void read_log(TextFile& file, Import& import);

}  // namespace collbench
