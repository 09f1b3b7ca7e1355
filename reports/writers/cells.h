#pragma once

// Pieces of text that several formats share.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/records/report.h"

namespace collbench {

/// The text with each byte that is not UTF-8 replaced.
std::string valid_utf8(std::string_view text);

/// Lines of up to 100 columns that each start with `indent`, broken at spaces where there are any.
std::string wrapped(std::string_view indent, std::string_view text);

/// Safe in XML and HTML, between tags or in quotes.
std::string markup_escaped(std::string_view text);

/// A spreadsheet would run a cell that starts like a formula.
std::string csv_cell(std::string_view text);
std::string csv_number(std::optional<double> value);

/// Those of its id, after the names of its mesh axes.
Qualifiers shown_qualifiers(const Result& result);

std::string setup_text(const Setup& setup);
std::string figure_text(std::optional<double> value);
std::string ratio_text(std::optional<double> ratio);
std::string interval_text(const CaseComparison& row);
std::string resolution_text(const Health::TransferStage& stage);

/// Plain text in rows and columns.
struct TextTable {
  std::string title;
  std::vector<std::string> headings;  ///< All but the first and the last are of numbers.
  std::vector<std::vector<std::string>> rows = {};
};

/// What went wrong, with each failure's diagnosis and the command that repeats it.
struct FailureNote {
  std::string id;
  std::vector<std::string> lines;
  std::string repeat;
};

std::vector<FailureNote> failures_of(const Report& report);

/// The report's ratios, stages or cases, with what needs attention first.
std::vector<TextTable> tables_of(const Report& report);

}  // namespace collbench
