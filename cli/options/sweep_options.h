#pragma once

#include <string>
#include <vector>

#include "cli/options/parser.h"
#include "verify/plan/sweep.h"

namespace collbench {

/// The options that multiply into cases. They write to `sweep` as they are parsed.
OptionGroup sweep_options(Sweep& sweep);

/// Two of those.
Option mesh_option(Sweep& sweep);
Option dtypes_option(Sweep& sweep);

Option algorithms_option(Words& names);

/// The options that describe tensors, and what frameworks do with them.
OptionGroup tensor_options(Sweep& sweep);

/// A comma-separated list, or `all`.
std::vector<Collective> parse_collectives(const std::string& list);

/// Fills in defaults, and refuses options that make no sense together.
void complete_sweep(Sweep& sweep);

}  // namespace collbench
