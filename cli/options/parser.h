#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.h"
#include "base/text.h"
#include "cli/help/command_help.h"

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
  Words choices = {};      ///< For the shell's completion.
};

/// The names in the table, and then the words of `more`.
Words names_in(std::span<const Spelling> table, std::string_view more = "");

template <Named Enum>
Words names_of(std::string_view more = "") {
  return names_in(kNamesOf<Enum>.rows(), more);
}

Option with_choices(Words choices, Option option);

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

struct Syntax {
  std::string help;  ///< As in CommandHelp.
  std::vector<OptionGroup> groups;
  std::string operand = {};  ///< The name of the one word that is no option, if it takes one.
  std::function<void(const std::string&)> check_operand = [](const std::string&) {};
  bool has_name = true;  ///< Whether the arguments start with the command's name.
  Words operand_choices = {};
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
