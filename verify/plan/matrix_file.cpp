#include "verify/plan/matrix_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <span>

#include "base/errors.h"
#include "base/names.h"
#include "base/text.h"
#include "base/text_file.h"
#include "transports/call/send_matrix.h"

namespace collbench {
namespace {

constexpr std::size_t kLargestMatrixFile = std::size_t{64} << 20;
/// Room for headings and labels.
constexpr std::size_t kLongestMatrixSide = kLargestMatrixGroup + 16;
constexpr std::uint64_t kLargestCell = std::uint64_t{1} << 40;

using Cells = std::vector<std::string_view>;

struct MatrixRow {
  std::size_t line;
  Cells cells;
};

bool is_blank_cell(std::string_view cell) { return cell.empty() || cell == "-"; }
bool is_count_cell(std::string_view cell) { return cell.find_first_of("0123456789") == 0; }
bool is_word_cell(std::string_view cell) { return !is_blank_cell(cell) && !is_count_cell(cell); }

/// Empty for a comment, and for a line that only has separators or rules a table.
std::string_view content_of(std::string_view line) {
  line = trim(line);
  const bool is_rule = line.find_first_not_of("-=+|:,;\" \t") == std::string_view::npos;
  return is_rule || line.starts_with('#') ? "" : line;
}

Cells cells_of(std::string_view line, char separator) {
  if (separator == ' ') return words_of(line);
  Cells cells;
  bool is_quoted = false;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= line.size() && cells.size() <= kLongestMatrixSide; ++at) {
    if (at < line.size() && line[at] == '"') is_quoted = !is_quoted;
    if (at < line.size() && (is_quoted || line[at] != separator)) continue;
    const std::string_view cell = trim(line.substr(start, at - start));
    const bool has_quotes = cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"');
    cells.push_back(has_quotes ? trim(cell.substr(1, cell.size() - 2)) : cell);
    start = at + 1;
  }
  return cells;
}

/// The separator is that of the last line that has one, as a title may hold any.
std::vector<MatrixRow> rows_of(std::string_view text) {
  std::vector<std::pair<std::size_t, std::string_view>> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
    if (!content_of(line).empty()) lines.emplace_back(number, line);
    if (lines.size() > kLongestMatrixSide)
      throw UsageError("a matrix has at most {} rows", kLargestMatrixGroup);
  }
  if (lines.empty()) throw UsageError("it has no rows");
  char separator = ' ';
  for (const auto& [number, line] : lines) {
    const std::string_view kinds = ";|\t, ";
    const auto* const first =
        std::ranges::find_if(kinds, [own = trim(line)](char c) { return own.find(c) != own.npos; });
    if (first != kinds.end()) separator = *first;
  }
  std::vector<MatrixRow> rows;
  for (const auto& [number, line] : lines) {
    rows.push_back({number, cells_of(line, separator)});
    if (rows.back().cells.size() > kLongestMatrixSide)
      throw UsageError("a matrix has at most {} columns", kLargestMatrixGroup);
  }
  return rows;
}

/// Whether they count up from 0 or from 1.
bool numbers_members(std::span<const std::string_view> cells) {
  const std::size_t first = !cells.empty() && cells.front() == "1" ? 1 : 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(first + i)) return false;
  }
  return !cells.empty();
}

Cells counts_in(const MatrixRow& row) {
  Cells counts;
  std::ranges::copy_if(row.cells, std::back_inserter(counts), is_count_cell);
  return counts;
}

void drop_headings(std::vector<MatrixRow>& rows) {
  // A title may hold a year, but then it is not as wide as a row.
  const auto is_heading = [&](const MatrixRow& row) {
    return std::ranges::any_of(row.cells, is_word_cell) &&
           (counts_in(row).empty() ||
            (counts_in(row).size() == 1 && row.cells.size() != rows.back().cells.size()));
  };
  while (rows.size() > 1 && is_heading(rows.front())) rows.erase(rows.begin());
}

/// Drops the columns at either side that hold no count, and one that numbers the rows.
void drop_labels(std::vector<MatrixRow>& rows) {
  const auto column = [&](bool is_first) {
    Cells cells;
    for (const MatrixRow& row : rows) {
      if (row.cells.size() <= rows.size()) return Cells{};
      cells.push_back(is_first ? row.cells.front() : row.cells.back());
    }
    return cells;
  };
  for (Cells last;
       !(last = column(false)).empty() && std::ranges::all_of(last, &std::string_view::empty);) {
    for (MatrixRow& row : rows) row.cells.pop_back();
  }
  for (Cells first; !(first = column(true)).empty();) {
    if (std::ranges::any_of(first, is_count_cell) && !numbers_members(first)) return;
    for (const std::string_view name : {"total", "totals", "sum", "all", "grand total"}) {
      if (same_name(first.back(), name))
        throw UsageError("line {} holds totals; take that row and its column out",
                         rows.back().line);
    }
    for (MatrixRow& row : rows) row.cells.erase(row.cells.begin());
  }
}

/// Drops a first row of the members' numbers, if what is below it is square.
void drop_numbers(std::vector<MatrixRow>& rows) {
  const Cells first = counts_in(rows.front());
  // Then a first row of ",1,2" is counts.
  const bool has_blank_diagonal =
      counts_in(rows.back()).size() == first.size() && is_blank_cell(rows.back().cells.back());
  if (first.size() != rows.size() - 1 || !numbers_members(first) || has_blank_diagonal) return;
  std::vector<MatrixRow> below(rows.begin() + 1, rows.end());
  drop_labels(below);
  if (below.front().cells.size() == below.size()) rows = std::move(below);
}

/// Takes "1,024" and "12.0" too, but not "1.024", which is either of two numbers.
std::uint64_t count_in(std::string_view cell, std::size_t line) {
  if (is_blank_cell(cell)) return 0;
  std::string digits(cell);
  for (const std::string_view zeros : {".0", ".00", ",0", ",00"}) {
    if (digits.ends_with(zeros)) digits.resize(digits.size() - zeros.size());
  }
  for (std::size_t at = digits.size(); at > 4 && (digits[at - 4] == ',' || digits[at - 4] == ' ');
       at -= 4)
    digits.erase(at - 4, 1);
  return parse_whole(digits, fmt::format("line {}: a count of elements", line), 0, kLargestCell);
}

std::vector<std::uint64_t> counts_of(std::string_view text) {
  std::vector<MatrixRow> rows = rows_of(text);
  drop_headings(rows);
  drop_numbers(rows);
  drop_labels(rows);
  if (rows.size() > kLargestMatrixGroup)
    throw UsageError("a matrix has at most {} rows", kLargestMatrixGroup);
  std::vector<std::uint64_t> counts;
  for (const auto& [line, cells] : rows) {
    if (cells.size() != rows.size()) {
      throw UsageError("line {} has {}, but there {} {}; a matrix has one of each for every member",
                       line, counted(cells.size(), "column"), rows.size() == 1 ? "is" : "are",
                       counted(rows.size(), "row"));
    }
    for (const std::string_view cell : cells) counts.push_back(count_in(cell, line));
  }
  if (std::ranges::max(counts) == 0) throw UsageError("no member sends anything");
  return counts;
}

}  // namespace

std::vector<std::uint64_t> parse_matrix(std::string_view rows) {
  std::string lines(rows);
  std::ranges::replace(lines, ';', '\n');
  return counts_of(lines);
}

std::vector<std::uint64_t> read_matrix(const std::string& path) {
  std::error_code ignored;
  const bool is_written_out = path.find_first_not_of("0123456789,; ") == std::string::npos &&
                              !std::filesystem::exists(path, ignored);
  const std::string text = is_written_out ? "" : TextFile(path).rest(kLargestMatrixFile);
  try {
    return is_written_out ? parse_matrix(path) : counts_of(text);
  } catch (const UsageError& error) {
    throw UsageError("--matrix {}: {}", quote(path), error.what());
  }
}

}  // namespace collbench
