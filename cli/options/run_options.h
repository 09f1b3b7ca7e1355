#pragma once

#include <vector>

#include "cli/options/parser.h"
#include "verify/job/job.h"

namespace collbench {

Option output_option(const OutputFormat& format, std::vector<OutputRequest>& outputs);

Option transport_option(const TransportOption& option, TransportOptions& values);

/// They write to `options` as they are parsed.
std::vector<OptionGroup> run_options(RunOptions& options);

}  // namespace collbench
