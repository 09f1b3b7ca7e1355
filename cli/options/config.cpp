#include "cli/options/config.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/names.h"
#include "base/text.h"
#include "base/toml_file.h"

namespace collbench {
namespace {

/// `dtype` is as good as `dtypes`.
bool names(std::string_view key, std::string_view name) {
  return same_name(key, name) || same_name(fmt::format("{}s", key), name) ||
         same_name(key, fmt::format("{}s", name));
}

const Option& option_for(const Syntax& syntax, const std::string& key) {
  Words known;
  if (!syntax.operand.empty()) known.push_back(syntax.operand);
  for (const OptionGroup& group : syntax.groups) {
    for (const Option& option : group.options) {
      known.emplace_back(split(option.names, ',').back().substr(2));
      if (names(key, known.back())) return option;
    }
  }
  const std::string nearest = nearest_name(key, known);
  throw UsageError("unknown option {}{}", quote(key),
                   nearest.empty() ? "" : "; did you mean '" + nearest + "'?");
}

/// A run takes only one of these.
bool sets_size(const Option& option) {
  return std::set<std::string_view>{"--sizes", "--counts", "--shape", "--tensors"}.contains(
      option.names);
}

void apply_entry(const Option& option, const TomlEntry& entry) {
  const Words& values = entry.values;
  if (option.value.empty()) {
    if (values != Words{"true"} && values != Words{"false"})
      throw UsageError(entry.key + " must be true or false");
    if (values.front() == "true") option.apply(values);
    return;
  }
  // groups = [[0, 2], [1, 3]] is one value, though TOML sees a list.
  const bool is_nested =
      values.front().starts_with('[') && values.front().find_first_of("[<", 1) == std::string::npos;
  const bool repeats = option.value == "LIST" || option.repeats;
  if (!repeats && values.size() > 1) throw UsageError(entry.key + " takes one value, not a list");
  option.apply(is_nested ? Words{fmt::format("[{}]", fmt::join(values, ","))} : values);
}

}  // namespace

Option config_option() {
  return {"--config", "FILE", "Take options from TOML; those on the command line win",
          [](const Words&) {}};
}

std::optional<std::string> apply_config(const std::string& path, const Syntax& syntax,
                                        const std::set<const Option*>& given) {
  std::optional<std::string> operand;
  std::set<const Option*> seen;
  for (const TomlEntry& entry : read_toml(path)) {
    entry.at_line([&] {
      if (!entry.tables.empty())
        throw UsageError("a config has only keys, and no sections such as [{}]", entry.key);
      if (entry.values.empty()) throw UsageError(entry.key + " is an empty list");
      if (names(entry.key, syntax.operand)) {
        operand = fmt::format("{}", fmt::join(entry.values, ","));
        syntax.check_operand(*operand);
        return;
      }
      const Option& option = option_for(syntax, entry.key);
      if (option.names == "--config") throw UsageError("a config cannot name another");
      if (!seen.insert(&option).second) throw UsageError(entry.key + " is given twice");
      const auto overrides = [&](const Option* other) {
        return other == &option || (sets_size(*other) && sets_size(option));
      };
      if (std::ranges::none_of(given, overrides)) apply_entry(option, entry);
    });
  }
  return operand;
}

}  // namespace collbench
