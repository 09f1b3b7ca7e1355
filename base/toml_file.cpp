#include "base/toml_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/text_file.h"

namespace collbench {
namespace {

constexpr int kMostDepth = 8;

std::string contents_of(const std::string& path, std::size_t most_bytes) {
  std::string text = TextFile(path).rest(most_bytes);
  if (text.find('\0') != std::string::npos)
    throw UsageError("{} is not UTF-8 text; save it as UTF-8", path);
  return text;
}

std::string origin_of(const toml::source_region& source) {
  return fmt::format("{}:{}", *source.path, source.begin.line);
}

std::string text_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  if (!node.is_array())
    throw UsageError(origin_of(node.source()) + ": expected text, a number or a list");
  std::vector<std::string> items;
  for (const toml::node& item : *node.as_array()) items.push_back(text_of(item));
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::vector<TomlEntry> entries_of(const toml::table& table, int depth) {
  std::vector<std::pair<const toml::key*, const toml::node*>> ordered;
  for (const auto& [key, node] : table) ordered.emplace_back(&key, &node);
  std::ranges::sort(ordered, {}, [](const auto& pair) { return pair.first->source().begin.line; });
  std::vector<TomlEntry> entries;
  for (const auto& [key, node] : ordered) {
    TomlEntry& entry =
        entries.emplace_back(TomlEntry{std::string(key->str()), origin_of(key->source()), {}});
    if (depth == kMostDepth) throw UsageError(entry.origin + ": tables are nested too deeply");
    const auto add = [&](const toml::node& value) {
      if (value.is_table()) {
        entry.tables.push_back(entries_of(*value.as_table(), depth + 1));
      } else {
        entry.values.push_back(text_of(value));
      }
    };
    if (!node->is_array()) add(*node);
    for (std::size_t i = 0; node->is_array() && i < node->as_array()->size(); ++i)
      add((*node->as_array())[i]);
  }
  return entries;
}

}  // namespace

std::vector<TomlEntry> read_toml(const std::string& path, std::size_t most_bytes) {
  try {
    return entries_of(toml::parse(contents_of(path, most_bytes), std::string_view(path)), 0);
  } catch (const toml::parse_error& error) {
    throw UsageError("{}:{}: {}", path, error.source().begin.line, error.description());
  }
}

}  // namespace collbench
