#pragma once

#include <optional>
#include <set>
#include <string>

#include "cli/options/parser.h"

namespace collbench {

/// The parser itself acts on it, after all other options.
Option config_option();

/// Applies the options in a TOML file, but for those `given` on the command line, and returns the
/// command's operand if the file has it. Errors give the line.
std::optional<std::string> apply_config(const std::string& path, const Syntax& syntax,
                                        const std::set<const Option*>& given);

}  // namespace collbench
