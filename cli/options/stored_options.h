#pragma once

// Options of the commands that work on stored results.

#include <vector>

#include "cli/options/parser.h"
#include "reports/compare/compare.h"
#include "reports/live/recorder.h"
#include "reports/readers/import.h"

namespace collbench {

// They write to their arguments as they are parsed.

OptionGroup hint_options(Hints& hints);
Option tolerance_option(std::vector<SizeTolerance>& tolerances);
OptionGroup criteria_options(Criteria& criteria);
OptionGroup format_options(std::vector<OutputRequest>& outputs, Labels& labels);

}  // namespace collbench
