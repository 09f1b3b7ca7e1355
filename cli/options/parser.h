#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace collbench {

/// One option of a command. Its text is parsed by `apply`, which throws UsageError.
struct Option {
  std::string names;  ///< "-d,--dtypes".
  /// What it takes, for the help. Empty for a flag. FILE, PATH and DIR are checked by `NamedFiles`.
  std::string value;
  std::string help;
  std::function<void(const Words& occurrences)> apply;
  bool repeats = false;    ///< Each occurrence adds a value, as it does for any LIST.
  bool is_hidden = false;  ///< From the help.
  bool is_output = false;  ///< Its FILE is written.
};

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

struct Syntax {
  std::string help;  ///< The options go before its "Examples:", if it has any.
  std::vector<OptionGroup> groups;
  std::string operand = {};  ///< The name of the one word that is no option, if it takes one.
  std::function<void(const std::string&)> check_operand = [](const std::string&) {};
  bool has_name = true;  ///< Whether the arguments start with the command's name.
};

/// Thrown in place of running a command that was asked for its help.
struct HelpRequest {
  std::string text;
};

/// Applies each option that is given, or that `--config` gives, and returns the operand.
std::optional<std::string> parse_command_line(const Syntax& syntax, const Words& arguments);

/// The same, for a command that takes any number of paths as operands.
Words parse_with_operands(const Syntax& syntax, const Words& arguments);

/// For an option that takes one value. The last occurrence wins.
std::function<void(const Words&)> last(std::function<void(std::string_view)> apply);

/// For a flag.
std::function<void(const Words&)> set(bool& flag);

/// The comma-separated items of all occurrences.
std::vector<std::string_view> items_of(const Words& occurrences);

}  // namespace collbench
