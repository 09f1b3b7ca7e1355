#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

/// What one value of an enumeration is called. Tables of these are in the enumeration's order.
struct Spelling {
  std::string_view name;
  std::string_view aliases = {};  ///< Separated by spaces.
};

/// The row that `word` names, ignoring case, `-` and `_`. Otherwise throws a UsageError that calls
/// the word an unknown `what` and suggests the nearest name.
std::size_t find_spelling(std::span<const Spelling> table, std::string_view word,
                          std::string_view what);

template <typename Enum>
Enum parse_name(std::span<const Spelling> table, std::string_view word, std::string_view what) {
  return static_cast<Enum>(find_spelling(table, word, what));
}

template <typename Enum>
std::string_view name_in(std::span<const Spelling> table, Enum value) {
  return table[static_cast<std::size_t>(value)].name;
}

template <typename Enum>
std::vector<Enum> all_in(std::span<const Spelling> table) {
  std::vector<Enum> values;
  for (std::size_t row = 0; row < table.size(); ++row) values.push_back(static_cast<Enum>(row));
  return values;
}

/// Whether two words are equal but for case, `-` and `_`.
bool same_name(std::string_view a, std::string_view b);

/// The candidate that `word` is most likely a misspelling of; empty if none is close.
std::string nearest_name(std::string_view word, std::span<const std::string> candidates);

}  // namespace collbench
