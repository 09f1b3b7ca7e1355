#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "cli/help/command_help.h"

namespace collbench {
namespace {

/// Each line is kept from reading as a request.
std::string roff(std::string_view text) {
  std::string safe = "\\&";
  for (const char c : text) {
    safe += c == '-'    ? "\\-"
            : c == '\\' ? "\\e"
            : c == '\'' ? "\\(aq"
            : c == '\n' ? "\n\\&"
                        : std::string(1, c);
  }
  return safe + "\n";
}

std::string paragraph_roff(std::string_view paragraph) {
  const std::string_view first = paragraph.substr(0, paragraph.find('\n'));
  if (!first.ends_with(':') && !first.starts_with("Usage:")) return ".PP\n" + roff(paragraph);
  return ".PP\n.nf\n" + roff(paragraph) + ".fi\n";
}

/// An option that an earlier command has just so is only named.
std::string options_roff(const CommandHelp& help, std::vector<OptionHelp>& described) {
  std::string text;
  std::string group;
  std::vector<std::string_view> known;
  for (const OptionHelp& option : help.options) {
    if (std::ranges::count(described, option) > 0) {
      known.push_back(option.long_name());
      continue;
    }
    described.push_back(option);
    if (option.group != group) text += ".SS\n" + roff(group = option.group);
    text +=
        ".TP\n.B\n" +
        roff(trim(fmt::format("{} {}", fmt::join(split(option.names, ','), ", "), option.value)));
    text += roff(option.text);
  }
  if (known.empty()) return text;
  return text + ".PP\n" + roff(fmt::format("As above: {}.", fmt::join(known, ", ")));
}

}  // namespace

std::string man_page(const std::vector<NamedHelp>& commands) {
  std::string text =
      ".\\\" Written by 'collbench help --man'.\n.TH COLLBENCH 1\n.nh\n.ad l\n.SH NAME\n"
      "collbench \\- time collectives, and check every call\n";
  std::vector<OptionHelp> described;
  for (const auto& [name, help] : commands) {
    std::string title = name.empty() ? "description" : "collbench " + name;
    for (char& letter : title) letter = static_cast<char>(std::toupper(letter));
    text += ".SH\n" + roff(title);
    for (const std::string_view paragraph : help.paragraphs()) {
      if (!paragraph.starts_with(kEverydayTitle)) text += paragraph_roff(paragraph);
    }
    text += options_roff(help, described);
  }
  return text + ".SH FILES\n" +
         roff(
             "share/doc/collbench holds the manual, and share/collbench holds the report's schema\n"
             "and the examples. The links that replace nccl-tests are in "
             "libexec/collbench/nccl-tests.");
}

}  // namespace collbench
