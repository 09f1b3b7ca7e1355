#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "cli/help/command_help.h"

namespace collbench {
namespace {

constexpr std::string_view kCompletionScript = R"(# shellcheck shell=bash
# Written by 'collbench help --completion'.

_collbench() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  if [[ $current == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  elif ((COMP_CWORD == 1)); then
    words='{}'
  else
    case $previous in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current" | sort -u)
}}

complete -o default -F _collbench collbench
)";

std::string branch(std::string_view pattern, const Words& words) {
  return fmt::format("      {}) words='{}' ;;\n", pattern, fmt::join(words, " "));
}

}  // namespace

std::string bash_completion(const std::vector<NamedHelp>& commands) {
  std::string options;
  Words first_words = commands.front().help.operands;
  std::map<std::string, Words> choices;
  for (const auto& [name, help] : commands) {
    Words names = {"--help"};
    if (name.empty()) names.emplace_back("--version");
    for (const OptionHelp& option : help.options) {
      names.emplace_back(option.long_name());
      if (option.choices.empty()) continue;
      choices.try_emplace(fmt::format("{}", fmt::join(split(option.names, ','), " | ")),
                          option.choices);
    }
    // The pattern that takes every collective must come last.
    options.insert(0, branch(name.empty() ? "*" : name, names));
    if (name.empty()) continue;
    first_words.push_back(name);
    if (!help.operands.empty()) choices[name] = help.operands;
  }
  first_words.emplace_back("help");
  std::string values;
  for (const auto& [pattern, words] : choices) values += branch(pattern, words);
  return fmt::format(kCompletionScript, options, fmt::join(first_words, " "), values);
}

}  // namespace collbench
