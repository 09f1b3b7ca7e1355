#include "cli/options/parser.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <set>
#include <utility>

#include "base/errors.h"
#include "base/names.h"
#include "cli/options/config.h"
#include "cli/options/named_files.h"

namespace collbench {
namespace {

CommandHelp help_of(const Syntax& syntax) {
  CommandHelp help{syntax.help, {}, syntax.operand_choices};
  for (const auto& [title, options] : syntax.groups) {
    for (const Option& option : options) {
      if (!option.is_hidden)
        help.options.push_back({title, option.names, option.value, option.help, option.choices});
    }
  }
  return help;
}

[[noreturn]] void refuse_option(const Syntax& syntax, std::string_view word) {
  Words names = {"--help"};
  for (const OptionGroup& group : syntax.groups) {
    for (const Option& option : group.options) names.emplace_back(split(option.names, ',').back());
  }
  word = word.substr(0, word.find('='));
  if (word == "-b" || word == "-e" || word == "-f")
    throw UsageError(
        "unknown option {}; for the flags of nccl-tests, write 'collbench nccl-tests "
        "COLLECTIVE', or see --help",
        quote(word));
  const std::string nearest = word.size() > 2 ? nearest_name(word, names) : "";
  throw UsageError("unknown option {}; {}", quote(word),
                   nearest.empty() ? "see --help" : "did you mean '" + nearest + "'?");
}

/// A shell turns an unquoted {{0,2},{1,3}} into four words.
void refuse_split_lists(const Words& arguments) {
  for (std::size_t i = 0; i + 2 < arguments.size(); ++i) {
    if (arguments[i] != "--groups" && arguments[i] != "--pairs") continue;
    if (arguments[i + 2].find_first_of("0123456789{[") != 0) continue;
    throw UsageError(
        "{0} takes one word, but {1} follows {2}; if the shell split it, quote it: {0} "
        "'{{{{0,2}},{{1,3}}}}'",
        arguments[i], quote(arguments[i + 2]), quote(arguments[i + 1]));
  }
}

/// CLI11 would take the word after `--option=` as its value.
Words with_empty_values_apart(const Syntax& syntax, const Words& arguments) {
  std::set<std::string> bare;
  for (const OptionGroup& group : syntax.groups) {
    for (const Option& option : group.options) {
      if (!option.value.empty()) bare.insert(fmt::format("{}=", split(option.names, ',').back()));
    }
  }
  Words words;
  for (const std::string& word : arguments) {
    words.push_back(word);
    if (!bare.contains(word)) continue;
    words.back().pop_back();
    words.emplace_back();
  }
  return words;
}

Words apply_options(const Syntax& syntax, const Words& arguments, std::size_t most_operands) {
  if (std::ranges::any_of(arguments, [](auto& word) { return word == "--help" || word == "-h"; }))
    throw help_of(syntax);
  refuse_split_lists(arguments);
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<std::pair<const Option*, const CLI::Option*>> bound;
  for (const OptionGroup& group : syntax.groups) {
    for (const Option& option : group.options) {
      CLI::Option* const added = option.value.empty()
                                     ? app.add_flag(option.names)->disable_flag_override()
                                     : app.add_option(option.names)->expected(1)->take_all();
      bound.emplace_back(&option, added);
    }
  }
  try {
    app.parse(Words(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    const std::string_view message = error.what();
    if (!message.ends_with("missing")) throw UsageError(error.what());
    throw UsageError("{} needs a value", message.substr(0, message.find(':')));
  }
  Words operands = app.remaining();
  std::erase(operands, "--");
  for (const std::string& word : operands) {
    if (word.starts_with('-') && word != "-") refuse_option(syntax, word);
  }
  for (const auto& [option, parsed] : bound) {
    for (const std::string& value : parsed->results()) {
      if (!value.starts_with("--")) continue;
      throw UsageError("{} needs a value before {}", parsed->get_name(), quote(value));
    }
  }

  if (operands.size() > most_operands) {
    throw UsageError("unexpected {}; a list is one word, with commas between its items",
                     quote(operands[most_operands]));
  }
  std::set<const Option*> given;
  Words configs;
  for (const auto& [option, parsed] : bound) {
    if (parsed->count() == 0) continue;
    option->apply(parsed->results());
    given.insert(option);
    if (option->names == "--config") configs = parsed->results();
  }
  if (configs.size() > 1) throw UsageError("give --config once");
  std::optional<std::string> operand =
      configs.empty() ? std::nullopt : apply_config(configs.front(), syntax, given);
  if (operands.empty() && operand) operands.push_back(*operand);
  return operands;
}

Words parse(const Syntax& syntax, const Words& arguments, std::size_t most_operands) {
  NamedFiles files;
  Words operands =
      apply_options(files.recording(syntax),
                    with_empty_values_apart(
                        syntax, {arguments.begin() + (syntax.has_name ? 1 : 0), arguments.end()}),
                    most_operands);
  files.refuse_overlap();
  return operands;
}

}  // namespace

std::optional<std::string> parse_command_line(const Syntax& syntax, const Words& arguments) {
  const Words operands = parse(syntax, arguments, syntax.operand.empty() ? 0 : 1);
  return operands.empty() ? std::nullopt : std::optional(operands.front());
}

Words parse_with_operands(const Syntax& syntax, const Words& arguments) {
  Words paths = parse(syntax, arguments, arguments.size());
  if (std::ranges::count(paths, "") > 0) throw UsageError("the path of an input is empty");
  return paths;
}

std::function<void(const Words&)> last(std::function<void(std::string_view)> apply) {
  return [apply = std::move(apply)](const Words& occurrences) {
    for (const std::string& text : occurrences) apply(text);
  };
}

Words names_in(std::span<const Spelling> table, std::string_view more) {
  Words names;
  for (const Spelling& row : table) names.emplace_back(row.name);
  for (const std::string_view word : words_of(more)) names.emplace_back(word);
  return names;
}

Option with_choices(Words choices, Option option) {
  option.choices = std::move(choices);
  return option;
}

std::function<void(const Words&)> set(bool& flag) {
  return [&flag](const Words& /*occurrences*/) { flag = true; };
}

std::vector<std::string_view> items_of(const Words& occurrences) {
  std::vector<std::string_view> items;
  for (const std::string& text : occurrences) {
    for (const std::string_view item : split(text, ',')) items.push_back(item);
  }
  return items;
}

}  // namespace collbench
