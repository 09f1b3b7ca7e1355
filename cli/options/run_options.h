#pragma once

#include <vector>

#include "cli/options/parser.h"
#include "verify/job/job.h"

namespace collbench {

Option output_option(const OutputFormat& format, std::vector<OutputRequest>& outputs);

/// Throws a UsageError unless the text is KEY=VALUE. A later value for a key replaces an earlier
/// one.
void add_label(Labels& labels, std::string_view text);
Option label_option(Labels& labels);

Option transport_option(const TransportOption& option, TransportOptions& values);

/// A command's own `groups`, and then those of every run, which write to `options`.
std::vector<OptionGroup> run_options(RunOptions& options, std::vector<OptionGroup> groups = {});

}  // namespace collbench
