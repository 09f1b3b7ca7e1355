#include "base/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "base/errors.h"
#include "base/text.h"

namespace collbench {
namespace {

std::string folded(std::string_view word) {
  std::string result;
  for (const unsigned char letter : word) {
    if (letter != '-' && letter != '_') result += static_cast<char>(std::tolower(letter));
  }
  return result;
}

/// Edits that turn one word into the other, where swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

bool same_name(std::string_view a, std::string_view b) { return folded(a) == folded(b); }

std::string nearest_name(std::string_view word, std::span<const std::string> candidates) {
  const std::string wanted = folded(word);
  std::string nearest;
  std::size_t limit = 2 + wanted.size() / 4;
  for (const std::string& candidate : candidates) {
    const std::string name = folded(candidate);
    const bool extends = name.size() > 2 && wanted.size() > 2 &&
                         (name.starts_with(wanted) || wanted.starts_with(name));
    const std::size_t distance = std::min(edit_distance(wanted, name), extends ? 2 : limit);
    if (distance < limit && distance < name.size()) {
      limit = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::size_t find_spelling(std::span<const Spelling> table, std::string_view word,
                          std::string_view what) {
  std::vector<std::string> names;
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (same_name(word, table[row].name)) return row;
    for (const std::string_view alias : split(table[row].aliases, ' ')) {
      if (!alias.empty() && same_name(word, alias)) return row;
    }
    names.emplace_back(table[row].name);
  }
  const std::string nearest = nearest_name(word, names);
  throw UsageError("unknown {} {}; {}", what, quote(word),
                   nearest.empty() ? fmt::format("choose from {}", fmt::join(names, ", "))
                                   : fmt::format("did you mean '{}'?", nearest));
}

}  // namespace collbench
