#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "cli/help/command_help.h"

namespace collbench {
namespace {

std::string option_lines(const OptionHelp& option) {
  std::string label = fmt::format("{} {}", fmt::join(split(option.names, ','), ", "), option.value);
  std::string text;
  for (const std::string_view line : split(option.text, '\n')) {
    text += fmt::format("  {:<24} {}\n", label, line);
    label.clear();
  }
  return text;
}

}  // namespace

std::vector<std::string_view> CommandHelp::paragraphs() const {
  std::vector<std::string_view> parts;
  for (std::string_view rest = trim(text); !rest.empty();) {
    parts.push_back(rest.substr(0, rest.find("\n\n")));
    rest = trim(rest.substr(parts.back().size()));
  }
  return parts;
}

std::string help_text(const CommandHelp& help) {
  std::vector<OptionHelp> others = help.options;
  std::string text;
  for (const std::string_view paragraph : help.paragraphs()) {
    if (!text.empty()) text += "\n";
    if (!paragraph.starts_with(kEverydayTitle)) {
      text += fmt::format("{}\n", paragraph);
      continue;
    }
    text += fmt::format("{}\n", kEverydayTitle);
    for (const std::string_view name : words_of(trim(paragraph.substr(kEverydayTitle.size())))) {
      const auto option = std::ranges::find(others, name, &OptionHelp::long_name);
      if (option == others.end()) throw std::logic_error("the help names no option " + quote(name));
      text += option_lines(*option);
      others.erase(option);
    }
  }
  for (std::size_t i = 0; i < others.size(); ++i) {
    if (i == 0 || others[i].group != others[i - 1].group)
      text += fmt::format("\n{}:\n", others[i].group);
    text += option_lines(others[i]);
  }
  return text;
}

}  // namespace collbench
