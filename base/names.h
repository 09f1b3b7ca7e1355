#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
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

struct NameTable {
  std::string_view what;               ///< For messages.
  std::array<Spelling, 24> storage{};  ///< GCC cannot keep an initializer_list in a constant.
  std::size_t size = 0;

  constexpr NameTable(std::string_view noun, std::initializer_list<Spelling> list) : what(noun) {
    for (const Spelling& row : list) storage.at(size++) = row;
  }
  [[nodiscard]] std::span<const Spelling> rows() const { return {storage.data(), size}; }
};

/// An enumeration gets the functions below by specialising this.
template <typename Enum>
inline constexpr NameTable kNamesOf = {"", {}};

template <typename Enum>
concept Named = (kNamesOf<Enum>.size > 0);

template <Named Enum>
std::string_view name_of(Enum value) {
  return kNamesOf<Enum>.rows()[static_cast<std::size_t>(value)].name;
}

template <Named Enum>
Enum parse_value(std::string_view word) {
  return parse_name<Enum>(kNamesOf<Enum>.rows(), word, kNamesOf<Enum>.what);
}

template <Named Enum>
std::vector<Enum> all_values() {
  std::vector<Enum> values(kNamesOf<Enum>.size);
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = static_cast<Enum>(row);
  return values;
}

/// Whether two words are equal but for case, `-` and `_`.
bool same_name(std::string_view a, std::string_view b);

/// The candidate that `word` is most likely a misspelling of; empty if none is close.
std::string nearest_name(std::string_view word, std::span<const std::string> candidates);

}  // namespace collbench
