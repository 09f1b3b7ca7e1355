#pragma once

#include <vector>

#include "cli/options/parser.h"
#include "verify/job/job.h"

namespace collbench {

Option output_option(const OutputFormat& format, std::vector<OutputRequest>& outputs);

Option transport_option(const TransportOption& option, TransportOptions& values);

/// A command's own `groups`, and then those of every run, which write to `options`.
std::vector<OptionGroup> run_options(RunOptions& options, std::vector<OptionGroup> groups = {});

}  // namespace collbench
