#include "reports/writers/cells.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <set>

#include <cmath>
#include "base/text.h"
#include "reports/records/json_text.h"
#include "reports/writers/shares.h"
#include "reports/writers/trends.h"
#include "reports/writers/winners.h"

namespace collbench {
namespace {

TextTable comparison_text_table(const RunComparison& comparison) {
  TextTable table{
      "Candidate against baseline",
      {"Case", "Baseline us", "Candidate us", "Ratio", "Interval", "Tolerance", "Outcome"}};
  std::vector<CaseComparison> rows = comparison.rows;
  std::ranges::stable_sort(rows, std::greater{}, [](const auto& row) {
    return std::max(row.outcome, ComparisonOutcome::kUnchanged);
  });
  for (const CaseComparison& row : rows) {
    table.rows.push_back({row.id, figure_text(row.baseline_us), figure_text(row.candidate_us),
                          ratio_text(row.ratio), interval_text(row),
                          fmt::format("{:.4g}%", 100 * row.tolerance),
                          std::string(name_of(row.outcome))});
  }
  return table;
}

TextTable stage_text_table(const Health& health) {
  TextTable table{"Stages", {"Stage", "Ranks", "Size", "Time us", "Busbw GB/s", "Margin"}};
  for (const auto& [name, bytes, ranks, time, busbw, margin] : health.stages)
    table.rows.push_back({name, std::to_string(ranks), size_text(bytes), figure_text(time),
                          figure_text(busbw), fmt::format("+{:.0f}%", 100 * margin)});
  return table;
}

TextTable transfer_text_table(const Health& health) {
  TextTable table{"One-way stages", {"Stage", "Lanes", "Size", "Time us", "GB/s", "Resolution"}};
  for (const Health::TransferStage& stage : health.transfers)
    table.rows.push_back({stage.name, std::to_string(stage.lanes), size_text(stage.bytes),
                          figure_text(stage.time_us), figure_text(stage.gb_s),
                          resolution_text(stage)});
  return table;
}

std::vector<std::string> row_of(std::string name, const std::optional<Figures>& figures,
                                std::string status) {
  if (!figures) return {std::move(name), "-", "-", "-", "-", std::move(status)};
  const Times& times = figures->time_us;
  return {std::move(name),
          figure_text(times.median),
          figure_text(times.min) + " to " + figure_text(times.max),
          figure_text(figures->algbw_gb_s),
          figure_text(figures->busbw_gb_s),
          std::move(status)};
}

std::vector<TextTable> case_text_tables(const Report& report) {
  TextTable cases{"Cases", {"Case", "Time us", "Range us", "Algbw GB/s", "Busbw GB/s", "Status"}};
  TextTable groups{"Groups", cases.headings};
  for (const bool failed : {true, false}) {
    for (const Result& result : report.results) {
      if ((result.status > Status::kSkipped) != failed) continue;
      const std::string why = result.status == Status::kSkipped ? ": " + result.reason
                              : result.own_work.empty()         ? ""
                                                        : "; the time includes " + result.own_work;
      cases.rows.push_back(
          row_of(result.id, result.figures, std::string(name_of(result.status)) + why));
      if (result.groups.size() < 2) continue;
      for (const GroupResult& group : result.groups) {
        groups.rows.push_back(
            row_of(fmt::format("{}, ranks {}", result.id, fmt::join(group.ranks, ",")),
                   group.figures, std::string(name_of(group.status))));
      }
    }
  }
  return {std::move(cases), std::move(groups)};
}

}  // namespace

std::string valid_utf8(std::string_view text) { return Json::parse(json_text(Json(text))); }

std::string wrapped(std::string_view indent, std::string_view text) {
  constexpr std::size_t kWidth = 100;
  std::string lines;
  const std::size_t room = kWidth - indent.size();
  while (!text.empty()) {
    std::size_t end = text.size() <= room ? text.size() : text.rfind(' ', room);
    if (end == std::string_view::npos) end = room;
    lines += fmt::format("{}{}\n", indent, text.substr(0, end));
    text = trim(text.substr(end));
  }
  return lines;
}

std::string markup_escaped(std::string_view text) {
  std::string safe;
  // XML cannot hold most control characters, and host names and messages need not be UTF-8.
  for (const char c : valid_utf8(text)) {
    if (c == '&' || c == '<' || c == '>' || c == '"' || c == '\'' || c == '\n') {
      safe += fmt::format("&#{};", static_cast<int>(c));
    } else {
      safe += static_cast<unsigned char>(c) < ' ' ? '?' : c;
    }
    // Nor can it hold U+FFFE or U+FFFF. They become U+FFFD, the replacement character.
    if (safe.ends_with("\xEF\xBF\xBE") || safe.ends_with("\xEF\xBF\xBF")) safe.back() = '\xBD';
  }
  return safe;
}

std::string csv_cell(std::string_view text) {
  std::string safe = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : valid_utf8(text)) safe.append(c == '"' ? 2 : 1, c);
  return safe.find_first_of(",;\"\r\n\t") == std::string::npos ? safe : '"' + safe + '"';
}

std::string csv_number(std::optional<double> value) {
  return value ? fmt::format("{:.6g}", *value) : "";
}

Qualifiers shown_qualifiers(const Result& result) {
  Qualifiers shown = result.qualifiers;
  if (!result.axes.empty()) shown.emplace(shown.begin(), "axes", result.axes);
  return shown;
}

std::string setup_text(const Setup& setup) {
  const std::set<std::string> hosts = hosts_of(setup);
  return fmt::format("{}: {}, {}{}{}", tool_of(setup), setup.transport,
                     counted(setup.world_size, "rank"),
                     hosts.empty() ? "" : " on " + counted(hosts.size(), "host"),
                     setup.transport_version.empty() ? "" : " (" + setup.transport_version + ")");
}

std::string figure_text(std::optional<double> value) {
  if (!value) return "-";
  return *value >= 1000 ? fmt::format("{:.0f}", *value) : fmt::format("{:.4g}", *value);
}

std::string ratio_text(std::optional<double> ratio) {
  return ratio ? fmt::format("{:.2f}", *ratio) : "-";
}

std::string interval_text(const CaseComparison& row) {
  if (!row.low) return row.high ? "up to " + ratio_text(row.high) : "-";
  return row.high ? ratio_text(row.low) + " to " + ratio_text(row.high)
                  : "from " + ratio_text(row.low);
}

std::string resolution_text(const Health::TransferStage& stage) {
  return stage.units.size() < 3 ? "-" : fmt::format("{:.0f}%", std::ceil(100 * stage.resolution));
}

std::vector<FailureNote> failures_of(const Report& report) {
  std::vector<FailureNote> notes;
  for (const Suspect& suspect : report.suspects)
    notes.push_back({fmt::format("suspect {}", name_of(suspect.kind)), {suspect.reason}, ""});
  for (const Result& result : report.results) {
    if (result.status <= Status::kSkipped) continue;
    FailureNote& note = notes.emplace_back(FailureNote{result.id, {}, result.repeat});
    for (std::size_t i = 0; i < std::min<std::size_t>(result.errors.size(), 3); ++i)
      note.lines.push_back(
          fmt::format("{}: {}", name_of(result.errors[i].kind), result.errors[i].message));
    if (!result.reason.empty()) note.lines.push_back(result.reason);
  }
  return notes;
}

std::vector<TextTable> tables_of(const Report& report) {
  if (report.history || report.scaling) return trend_tables(report);
  std::vector<TextTable> tables =
      report.comparison ? std::vector{comparison_text_table(*report.comparison)}
      : report.health
          ? std::vector{stage_text_table(*report.health), transfer_text_table(*report.health)}
          : case_text_tables(report);
  if (report.setup.workload) tables.front() = share_table(report);
  if (report.tuning)
    std::ranges::copy(tuning_tables(*report.tuning), std::inserter(tables, tables.begin()));
  std::erase_if(tables, [](const TextTable& table) { return table.rows.empty(); });
  return tables;
}

}  // namespace collbench
