#include "verify/plan/matrix_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <span>
#include <utility>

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

/// A comment, an empty line or a table's rule.
bool is_filler(std::string_view line) {
  line = trim(line);
  const bool is_rule = line.find_first_not_of("-=+|: ") == std::string_view::npos;
  return is_rule || line.starts_with('#');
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
    if (!is_filler(line)) lines.emplace_back(number, line);
    if (lines.size() > 2 * kLongestMatrixSide)
      throw UsageError("a matrix has at most {} rows", kLargestMatrixGroup);
  }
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

/// The rows and columns of counts, and what stands above and before them.
class MatrixTable {
 public:
  explicit MatrixTable(std::vector<MatrixRow> rows) : rows_(std::move(rows)) {
    if (rows_.empty()) throw UsageError("it has no rows");
    while (rows_.size() > 1 && has_words_on_top()) take_heading();
    if (has_numbers_on_top()) {
      MatrixTable below = *this;
      below.take_heading();
      below.take_labels();
      if (below.is_square()) *this = std::move(below);
    }
    take_labels();
  }

  const std::vector<MatrixRow>& rows() const { return rows_; }

  bool is_square() const {
    return std::ranges::all_of(rows_, [&](auto& row) { return row.cells.size() == rows_.size(); });
  }

  /// Throws if the heading or the labels show that the cells are not what they are taken for.
  void check_names() const {
    for (const Cells& names : {heading_, labels_}) {
      const std::string_view last = names.size() < rows_.size() ? "" : names.back();
      for (const std::string_view word : words_of(last.substr(0, last.find(':')))) {
        if (same_name(word, "total") || same_name(word, "totals") || same_name(word, "sum"))
          throw UsageError("it holds totals; take their row and column out");
      }
    }
    if (labels_.empty() || heading_.size() < labels_.size()) return;
    const auto columns = std::span(heading_).last(labels_.size());
    if (std::ranges::is_permutation(columns, labels_) && !std::ranges::equal(columns, labels_))
      throw UsageError("its rows and its columns name the members in different orders");
  }

 private:
  /// A title may hold a year, but then it is not as wide as a row.
  bool has_words_on_top() const {
    const MatrixRow& top = rows_.front();
    const std::size_t counts = counts_in(top).size();
    return std::ranges::any_of(top.cells, is_word_cell) &&
           (counts == 0 || (counts == 1 && top.cells.size() != rows_.back().cells.size()));
  }

  /// They count up, or are the ranks that also begin the rows.
  bool has_numbers_on_top() const {
    const Cells top = counts_in(rows_.front());
    Cells starts;
    for (const MatrixRow& row : std::span(rows_).subspan(1)) starts.push_back(row.cells.front());
    // Then a first row of ",1,2" is counts.
    const bool has_blank_diagonal =
        counts_in(rows_.back()).size() == top.size() && is_blank_cell(rows_.back().cells.back());
    return !top.empty() && top.size() == starts.size() && !has_blank_diagonal &&
           (numbers_members(top) || std::ranges::is_permutation(top, starts));
  }

  void take_heading() {
    heading_ = std::move(rows_.front().cells);
    std::erase(heading_, "");
    rows_.erase(rows_.begin());
  }

  /// Empty unless every row has a cell to spare.
  Cells spare_column(bool is_first) const {
    Cells cells;
    for (const MatrixRow& row : rows_) {
      if (row.cells.size() <= rows_.size()) return {};
      cells.push_back(is_first ? row.cells.front() : row.cells.back());
    }
    return cells;
  }

  /// Numbers are labels only under a heading.
  void take_labels() {
    const auto is_empty = [](const Cells& cells) {
      return !cells.empty() && std::ranges::all_of(cells, &std::string_view::empty);
    };
    while (is_empty(spare_column(false))) {
      for (MatrixRow& row : rows_) row.cells.pop_back();
    }
    for (Cells first; !(first = spare_column(true)).empty();) {
      const bool are_ranks =
          heading_.size() >= first.size() &&
          (numbers_members(first) ||
           std::ranges::is_permutation(std::span(heading_).last(first.size()), first));
      if (std::ranges::any_of(first, is_count_cell) && !are_ranks) return;
      if (!is_empty(first)) labels_ = first;
      for (MatrixRow& row : rows_) row.cells.erase(row.cells.begin());
    }
  }

  std::vector<MatrixRow> rows_;
  Cells heading_;  ///< The last, without its empty cells.
  Cells labels_;
};

/// A row of empty cells is a gap, unless the table is square only with it.
MatrixTable table_in(std::string_view text) {
  const std::vector<MatrixRow> all = rows_of(text);
  std::vector<MatrixRow> filled = all;
  std::erase_if(filled, [](const MatrixRow& row) {
    return std::ranges::all_of(row.cells, &std::string_view::empty);
  });
  MatrixTable without_gaps(std::move(filled));
  if (without_gaps.is_square()) return without_gaps;
  MatrixTable with_gaps(all);
  return with_gaps.is_square() ? with_gaps : without_gaps;
}

/// Takes "1,024", "12.0" and "1.2e+01" too, but not "1.024", which is either of two numbers.
std::uint64_t count_in(std::string_view cell, std::size_t line) {
  if (is_blank_cell(cell)) return 0;
  std::string digits(cell);
  char* end = nullptr;
  if (const double value = std::strtod(digits.c_str(), &end);
      *end == '\0' && cell.find_first_of("eE") != cell.npos && value == std::floor(value))
    digits = fmt::format("{:.0f}", value);
  for (const std::string_view zeros : {".0", ".00", ",0", ",00"}) {
    if (digits.ends_with(zeros)) digits.resize(digits.size() - zeros.size());
  }
  for (std::size_t at = digits.size(); at > 4 && (digits[at - 4] == ',' || digits[at - 4] == ' ');
       at -= 4)
    digits.erase(at - 4, 1);
  return parse_whole(digits, fmt::format("line {}: a count of elements", line), 0, kLargestCell);
}

std::vector<std::uint64_t> counts_of(std::string_view text) {
  const MatrixTable table = table_in(text);
  const std::vector<MatrixRow>& rows = table.rows();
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
  table.check_names();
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
