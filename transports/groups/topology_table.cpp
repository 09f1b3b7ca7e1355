#include "transports/groups/topology_table.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"
#include "base/text.h"
#include "transports/groups/host_list.h"

namespace collbench {
namespace {

using TableCells = std::vector<std::string_view>;

struct TableColumns {
  std::ptrdiff_t host = 0;
  std::ptrdiff_t rack = 1;  ///< Higher tiers lie beyond it, seen from the host.
  char separator = '\0';    ///< With none, each line shows its own.
};

/// A blank stands for any run of spaces and tabs.
TableCells cells_between(char separator, std::string_view line) {
  TableCells cells =
      split_outside_brackets(line, separator == ' ' ? " \t" : std::string(1, separator));
  if (separator == ' ' || separator == '\t') std::erase(cells, "");
  for (std::string_view& cell : cells) {
    if (cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"'))
      cell = trim(cell.substr(1, cell.size() - 2));
  }
  return cells;
}

char separator_of(std::string_view line) {
  const auto has_blanks = [](std::string_view cell) {
    return split_outside_brackets(cell, " \t").size() > 1;
  };
  for (const char separator : {';', ',', '\t'}) {
    const TableCells cells = split_outside_brackets(line, {&separator, 1});
    // In "n1,n2 s0" the comma is part of a host list.
    if (cells.size() > 1 &&
        (separator == ',' ? std::ranges::none_of(cells, has_blanks) : !has_blanks(cells.front())))
      return separator;
  }
  return ' ';
}

/// The first whose heading is one of `nouns`, in any case and with or without "s", "name" or "id".
std::optional<std::ptrdiff_t> column_of(const TableCells& cells,
                                        std::initializer_list<std::string_view> nouns) {
  for (std::ptrdiff_t column = 0; column < std::ssize(cells); ++column) {
    std::string word = in_lower_case(cells[column]);
    std::erase_if(word, [](char c) { return c == ' ' || c == '_' || c == '-'; });
    for (const std::string_view noun : nouns) {
      for (const char* const ending : {"", "s", "name", "id"}) {
        if (word == std::string(noun) + ending) return column;
      }
    }
  }
  return std::nullopt;
}

/// Empty unless the line is a heading.
std::optional<TableColumns> columns_named_by(std::string_view line) {
  for (const char separator : {';', ',', '\t', ' '}) {
    const TableCells cells = cells_between(separator, line);
    const auto host = column_of(cells, {"host", "node", "server", "machine", "name"});
    const auto rack = column_of(cells, {"switch", "rack", "leaf", "leafswitch", "tor", "block"});
    // Tabs and spaces are often mixed.
    if (host && rack)
      return TableColumns{*host, *rack, separator == ';' || separator == ',' ? separator : '\0'};
  }
  return std::nullopt;
}

bool is_placeholder(std::string_view cell) {
  const std::string word = in_lower_case(cell);
  return word == "-" || word == "<none>" || word == "n/a" || word == "(null)";
}

void add_table_row(const TopologyLine& line, const TableColumns& columns, Topology& topology) {
  const TableCells cells = cells_between(
      columns.separator != '\0' ? columns.separator : separator_of(line.text), line.text);
  if (std::max(columns.host, columns.rack) >= std::ssize(cells) || cells[columns.host].empty() ||
      cells[columns.rack].empty())
    throw UsageError("expected a host and its switch, not " + quote(line.text));
  const Words hosts = expand_host_list(cells[columns.host]);
  if (is_placeholder(cells[columns.rack])) return;
  TableCells tiers;
  std::set<std::string> seen;
  for (auto column = columns.rack;
       column >= 0 && column<std::ssize(cells); column += columns.rack> columns.host ? 1 : -1) {
    if (cells[column].empty() || is_placeholder(cells[column])) continue;
    if (!seen.insert(in_lower_case(cells[column])).second) {
      throw UsageError("a cycle of switches puts {} under itself; give each switch its own name",
                       quote(cells[column]));
    }
    tiers.push_back(cells[column]);
  }
  for (const std::string& host : hosts) topology.add_host(host, tiers.front());
  for (std::size_t tier = 1; tier < tiers.size(); ++tier)
    topology.add_uplink(tiers[tier - 1], tiers[tier], line.place);
}

/// Nearly every cluster numbers its hosts.
bool may_be_title(const TopologyLine& line) {
  const std::string_view first = split_outside_brackets(line.text, " \t,;").front();
  return first.find_first_of("0123456789[") == std::string_view::npos;
}

}  // namespace

Topology parse_topology_table(std::span<const TopologyLine> lines) {
  constexpr std::size_t kMostTitleLines = 5;
  TableColumns columns;
  std::size_t first = 0;
  // A title may read as a heading too, so the last one counts.
  for (std::size_t row = 0; row < lines.size() && row <= kMostTitleLines; ++row) {
    if (!may_be_title(lines[row])) break;
    if (const auto named = columns_named_by(lines[row].text)) {
      columns = *named;
      first = row + 1;
    }
  }
  Topology topology;
  for (std::size_t row = first; row < lines.size(); ++row) {
    const TopologyLine& line = lines[row];
    // A rule under the heading, or the heading again where files were joined.
    if (line.text.find_first_not_of("-= \t") == std::string::npos ||
        (first > 0 && line.text == lines[first - 1].text))
      continue;
    try {
      line.at_line([&] { add_table_row(line, columns, topology); });
    } catch (const UsageError&) {
      // A title that does read as a row only adds a host that no job has.
      if (row > 0 || lines.size() == 1 || !may_be_title(line)) throw;
    }
  }
  return topology;
}

}  // namespace collbench
