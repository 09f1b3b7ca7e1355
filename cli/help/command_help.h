#pragma once

// What a command says of itself. Its --help, the man page and the completion are all made from it.

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace collbench {

struct OptionHelp {
  std::string group;
  std::string names;  ///< "-d,--dtypes".
  std::string value;  ///< Empty for a flag.
  std::string text;
  Words choices = {};

  std::string_view long_name() const { return split(names, ',').back(); }
  bool operator==(const OptionHelp&) const = default;
};

/// It is thrown in place of running a command that was asked for its help.
struct CommandHelp {
  /// Paragraphs, of which the first begins "Usage:". One whose first line ends in a colon is a
  /// section. The section "Everyday options:" lists long names, which stand for those options.
  std::string text;
  std::vector<OptionHelp> options = {};
  Words operands = {};  ///< The words that it takes without an option, if they are few.

  std::vector<std::string_view> paragraphs() const;
};

constexpr std::string_view kEverydayTitle = "Everyday options:";

struct NamedHelp {
  std::string name;  ///< Empty for the command that runs collectives, which comes first.
  CommandHelp help;
};

std::string help_text(const CommandHelp& help);
std::string man_page(const std::vector<NamedHelp>& commands);
std::string bash_completion(const std::vector<NamedHelp>& commands);

}  // namespace collbench
