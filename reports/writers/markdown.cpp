#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "reports/writers/cells.h"
#include "reports/writers/formats.h"
#include "reports/writers/shares.h"

namespace collbench {
namespace {

// A comment on a pull request holds 65,536 characters.
constexpr std::size_t kMostRows = 100;
constexpr std::size_t kMostFailures = 10;
constexpr std::size_t kLongestCell = 400;

/// In a code span nothing is markup, a link or a mention. Only a bar still ends a table's cell.
std::string code(std::string_view text, bool in_table = false) {
  std::string safe;
  for (const char c : valid_utf8(text.substr(0, in_table ? kLongestCell : 4 * kLongestCell))) {
    if (c == '|' && in_table) safe += '\\';
    safe += c == '`'                              ? '\''
            : c == '\\' && in_table               ? '/'
            : static_cast<unsigned char>(c) < ' ' ? ' '
                                                  : c;
  }
  return safe.empty() ? "" : "`" + safe + "`";
}

/// As it is where it is plainly harmless.
std::string literal(std::string_view text, bool in_table = false) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view(" .,:;%+-()/='").find(c) != std::string_view::npos;
  };
  const bool has_link =
      text.find("//") != std::string_view::npos || text.find("www.") != std::string_view::npos;
  return std::ranges::all_of(text, is_plain) && !has_link && text.size() <= kLongestCell
             ? std::string(text)
             : code(text, in_table);
}

std::string table(const TextTable& cells) {
  std::string text = "\n|";
  std::string rule = "\n|";
  for (std::size_t column = 0; column < cells.headings.size(); ++column) {
    text += fmt::format(" {} |", literal(cells.headings[column], true));
    rule += column == 0 || column + 1 == cells.headings.size() ? "---|" : "--:|";
  }
  text += rule;
  for (std::size_t row = 0; row < std::min(cells.rows.size(), kMostRows); ++row) {
    text += "\n|";
    for (const std::string& cell : cells.rows[row])
      text += fmt::format(" {} |", cell == "regressed" || cell == "wrong" ? "**" + cell + "**"
                                                                          : literal(cell, true));
  }
  return text +
         (cells.rows.size() > kMostRows
              ? fmt::format("\n\nAnd {}.\n", counted(cells.rows.size() - kMostRows, "more row"))
              : "\n");
}

std::string section(const Report& report) {
  std::string text =
      fmt::format("### collbench: {}\n\n{}\n\n", name_of(report.verdict), literal(report.summary));
  const bool is_of_many = report.history || report.scaling;
  if (!is_of_many) text += fmt::format("- {}\n", literal(setup_text(report.setup)));
  if (!report.setup.labels.empty())
    text += fmt::format("- Labels: {}\n", code(labels_text(report.setup.labels)));
  if (report.history) text += fmt::format("- Method: {}\n", literal(report.history->method));
  for (const std::string& warning : report.setup.warnings)
    text += fmt::format("- Warning: {}\n", literal(warning));
  for (const std::string& note : workload_notes(report))
    text += fmt::format("- {}\n", literal(note));
  if (report.comparison) {
    text += fmt::format("- Method: {}\n", literal(report.comparison->method));
    for (const std::string& difference : report.comparison->differences)
      text += fmt::format("- Differs: {}\n", literal(difference));
  }
  for (const TextTable& cells : tables_of(report))
    text += (is_of_many ? "\n" + code(cells.title) + "\n" : "") + table(cells);
  const std::vector<FailureNote> failures = failures_of(report);
  for (std::size_t i = 0; i < std::min(failures.size(), kMostFailures); ++i) {
    text += fmt::format("\n{}\n", code(failures[i].id));
    for (const std::string& line : failures[i].lines) text += fmt::format("- {}\n", literal(line));
    if (!failures[i].repeat.empty())
      text += fmt::format("- Repeat: {}\n", code(failures[i].repeat));
  }
  return text;
}

}  // namespace

std::string markdown_of(std::span<const Report> reports) {
  std::string text;
  for (const Report& report : reports) text += (text.empty() ? "" : "\n") + section(report);
  return text;
}

}  // namespace collbench
