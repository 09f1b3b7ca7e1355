#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "base/text.h"
#include "reports/records/verdict.h"
#include "reports/writers/cells.h"
#include "reports/writers/shares.h"
#include "reports/writers/trends.h"
#include "reports/writers/view.h"
#include "reports/writers/winners.h"

namespace collbench {
namespace {

constexpr std::size_t kLabelWidth = 51;
constexpr std::size_t kGroupsShown = 8;
constexpr std::size_t kTalliesShown = 4;
constexpr std::uint64_t kFailuresDescribed = 10;

std::string figure(double value, int width) {
  const int decimals = value >= 1e5 ? 0 : value >= 1 || value == 0 ? 2 : 3;
  return fmt::format("{:>{}.{}f}", value, width, decimals);
}

/// With `tail`, the 99th percentile takes the place of the algorithm bandwidth.
std::string figures_text(const std::optional<Figures>& figures, bool tail) {
  if (!figures) return fmt::format("{:>10} {:>8} {:>8}", "-", "-", "-");
  return fmt::format("{} {} {}", figure(figures->time_us.median, 10),
                     tail && !figures->time_us.p99
                         ? fmt::format("{:>8}", "-")
                         : figure(tail ? *figures->time_us.p99 : figures->algbw_gb_s, 8),
                     figure(figures->busbw_gb_s, 8));
}

std::string group_rows(std::vector<GroupResult> groups, bool tail) {
  if (groups.size() < 2) return "";
  const std::size_t hidden = groups.size() - std::min(groups.size(), kGroupsShown);
  if (hidden > 0) {
    std::ranges::stable_sort(groups, std::greater{},
                             [](const GroupResult& group) { return group.figures.time_us.median; });
    groups.resize(kGroupsShown);
  }
  std::string rows;
  for (const GroupResult& group : groups) {
    std::string label = fmt::format("  ranks {}", fmt::join(group.ranks, ","));
    if (label.size() > kLabelWidth)
      label = label.substr(0, label.rfind(',', kLabelWidth - 4)) + ",...";
    rows += fmt::format("{:<{}} {}\n", label, kLabelWidth, figures_text(group.figures, tail));
  }
  return hidden == 0 ? rows : rows + fmt::format("  and {}\n", counted(hidden, "faster group"));
}

std::string error_lines(const Result& result) {
  std::string lines;
  const std::span tallies(result.error_tallies);
  for (const ErrorTally& tally : tallies.first(std::min(tallies.size(), kTalliesShown))) {
    const auto first = std::ranges::find_if(result.errors, [&](const DataError& error) {
      return error.kind == tally.kind && error.source_rank == tally.source_rank;
    });
    if (first != result.errors.end()) lines += wrapped("    ", first->message);
    if (tally.errors == 1) continue;
    const std::string ranks = ranges_text(tally.ranks);
    lines += wrapped("      ", fmt::format("and more like it, on {}",
                                           tally.ranks.size() == 1 ? "that rank"
                                           : ranks.size() > 60 ? counted(tally.ranks.size(), "rank")
                                                               : "ranks " + ranks));
  }
  if (tallies.size() > kTalliesShown) lines += "    and other errors\n";
  if (result.repeat.empty()) return lines;
  return lines + fmt::format("    {} wrong; repeat with:\n    {}\n",
                             counted(result.calls_wrong, "call"), result.repeat);
}

/// What qualifies a figure or a pass.
std::string notes(const Result& result) {
  std::string lines;
  if (!result.route.empty())
    lines += wrapped("    ", fmt::format("{}; shards become {}", result.route,
                                         fmt::join(result.output_shape, "x")));
  if (const auto& rounding = result.rounding) {
    const char* const repeats = !rounding->repeatable   ? ""
                                : *rounding->repeatable ? "; repeated calls agree"
                                                        : "; repeated calls differ";
    lines += fmt::format("    largest error {:.3g}, bound {:.3g}{}\n", rounding->largest_error,
                         rounding->bound, repeats);
  }
  if (result.status == Status::kPass && result.coverage.value_or(1) < 1) {
    lines += fmt::format("    the loss of only {:.3g}% of the members was sure to show\n",
                         100 * *result.coverage);
  }
  return lines;
}

std::string drift_text(const Soak::Drift& drift) {
  return fmt::format("drift {:+.1f}% ({:.4g} to {:.4g} us)",
                     100 * (drift.last_us / drift.first_us - 1), drift.first_us, drift.last_us);
}

std::string health_lines(const Health& health) {
  std::string text;
  if (!health.stages.empty())
    text += "# all_reduce  ranks        bytes    time us  busbw GB/s       margin\n";
  for (const auto& [name, bytes, ranks, time, busbw, margin] : health.stages) {
    text += fmt::format("{:<12} {:>6} {:>12} {} {} {:>+11.0f}%\n", name, ranks, bytes,
                        figure(time, 10), figure(busbw, 11), 100 * margin);
  }
  if (!health.transfers.empty())
    text += "# one way     lanes        bytes    time us        GB/s   resolution\n";
  for (const Health::TransferStage& stage : health.transfers) {
    text += fmt::format("{:<12} {:>6} {:>12} {} {} {:>12}\n", stage.name, stage.lanes, stage.bytes,
                        figure(stage.time_us, 10), figure(stage.gb_s, 11), resolution_text(stage));
  }
  for (const std::string& warning : health.warnings) text += wrapped("# ", "warning: " + warning);
  return text;
}

std::string comparison_table(const Report& report) {
  const RunComparison& comparison = *report.comparison;
  std::string text = wrapped("# ", comparison.method);
  for (const std::string& warning : report.setup.warnings)
    text += wrapped("# ", "warning: " + warning);
  for (const std::string& difference : comparison.differences)
    text += wrapped("# ", "differs: " + difference);
  text += fmt::format("{:<40} {:>11} {:>12} {:>6}  {:<13} outcome\n", "# case", "baseline us",
                      "candidate us", "ratio", "interval");
  for (const CaseComparison& row : comparison.rows) {
    text += fmt::format("{:<40} {} {:>12} {:>6}  {:<13} {}\n", row.id, figure(row.baseline_us, 11),
                        row.candidate_us ? figure(*row.candidate_us, 12) : "-",
                        ratio_text(row.ratio), interval_text(row), name_of(row.outcome));
  }
  return text + verdict_line(report) + "\n";
}

std::string qualifier_line(const Qualifiers& qualifiers) {
  std::string text = qualifiers.empty() ? "with the defaults" : "with";
  for (const auto& [key, value] : qualifiers) text += fmt::format(" {}={}", key, value);
  return wrapped("# ", text);
}

/// The text that people read. It has a row for each case, for a suite one for each scenario, and
/// for a health check one for each stage. A replay's rows come at its end, by their share. Only the
/// verdict and commands pass 100 columns.
class TableView final : public View {
 public:
  std::string heading(const Setup& setup) override {
    tail_ = setup.timing == "isolated" && setup.imported_from.empty();
    purpose_ = setup.purpose;
    is_replay_ = setup.workload.has_value();

    std::string text = wrapped("# ", setup_text(setup));
    if (setup.imported_from.empty() && !setup.ranks.empty()) {
      std::string options = setup.options.contains("combine") ? "" : ", median of the slowest rank";
      for (const auto& [name, value] : setup.options)
        options += fmt::format("; {} {}", name, value);
      const std::string& device = setup.ranks.front().device;
      const std::string method =
          fmt::format("{} timing{}; seed {}", setup.timing, options, setup.seed);
      const std::string line = wrapped("# ", fmt::format("{}; {}", device, method));
      const bool fits = std::ranges::count(line, '\n') == 1;
      text += fits ? line : wrapped("# ", device) + wrapped("# ", method);
    }
    for (const std::string& warning : setup.warnings) text += wrapped("# ", "warning: " + warning);
    early_warnings_ = setup.warnings.size();
    if (purpose_ != Purpose::kSweep || is_replay_) return text;
    constexpr std::string_view kColumns =
        "{:<18} {:<11} {:<4} {:<5}{:>10} {:>10} {:>8} {:>8} {:>7}";
    text += fmt::format(kColumns, "# collective", "dtype", "op", "place", "bytes", "time",
                        tail_ ? "p99" : "algbw", "busbw", "calls");
    return text +
           fmt::format("  status\n#{:>61} {:>8} {:>8}\n", "us", tail_ ? "us" : "GB/s", "GB/s");
  }

  std::string rows(const Result& result) override {
    if (purpose_ == Purpose::kSweep && !is_replay_) return case_row(result);
    if (purpose_ == Purpose::kSuite) return add_to_scenario(result);
    const bool is_shown =
        result.status > Status::kSkipped && (purpose_ != Purpose::kHealth || failures_ < 2);
    return is_shown ? wrapped("", result.id) + details(result) : "";
  }

  std::string footer(const Report& report) override {
    std::string text = end_scenario();
    for (const auto& [reason, count] : skip_reasons_)
      text += wrapped("# ", fmt::format("{} skipped: {}", count, reason));
    const Words& warnings = report.setup.warnings;
    for (std::size_t i = early_warnings_.value_or(warnings.size()); i < warnings.size(); ++i) {
      if (!report.health || std::ranges::count(report.health->warnings, warnings[i]) == 0)
        text += wrapped("# ", "warning: " + warnings[i]);
    }
    if (report.setup.workload && !report.results.empty()) text += share_lines(report);
    if (report.tuning) text += tuning_lines(*report.tuning);
    if (report.soak) text += soak_progress(*report.soak, report.elapsed_s);
    if (report.health) text += health_lines(*report.health);
    for (const Suspect& suspect : report.health ? report.health->suspects : std::vector<Suspect>{})
      text += wrapped("", fmt::format("suspect {}: {}", name_of(suspect.kind), suspect.reason));
    for (std::size_t i = 0; i < footnotes_.size(); ++i)
      text += wrapped("# ", fmt::format("*{} the time includes {}", i + 1, footnotes_[i]));
    return text + verdict_line(report) + "\n";
  }

 private:
  struct Scenario {
    std::string name;
    std::uint64_t passed = 0;
    std::uint64_t failed = 0;
    std::uint64_t skipped = 0;
    std::string details = {};
  };

  std::string case_row(const Result& result) {
    std::string text;
    if (Qualifiers shown = shown_qualifiers(result); shown != qualifiers_) {
      text = qualifier_line(shown);
      qualifiers_ = std::move(shown);
    }
    const auto or_dash = [](const std::string& word) { return word == "none" ? "-" : word; };
    const char* const placement = result.dtype == "none" ? "-" : result.in_place ? "in" : "out";
    text +=
        fmt::format("{:<18} {:<11} {:<4} {:<3} {:>11} {} {:>7}  {}{}\n", result.collective,
                    or_dash(result.dtype), or_dash(result.op == "premulsum" ? "pmul" : result.op),
                    placement, result.bytes, figures_text(result.figures, tail_), result.calls,
                    name_of(result.status), footnote_mark(result.own_work));
    text += group_rows(result.groups, tail_) + notes(result);
    // A sweep that is skipped gives its reason once.
    if (result.status != Status::kSkipped || result.reason != last_reason_) text += details(result);
    last_reason_ = result.reason;
    return text;
  }

  std::string add_to_scenario(const Result& result) {
    std::string ended = result.scenario == scenario_.name ? "" : end_scenario();
    scenario_.name = result.scenario;
    if (result.status == Status::kSkipped) {
      ++scenario_.skipped;
      ++skip_reasons_[result.reason];
      return ended;
    }
    ++(result.status == Status::kPass ? scenario_.passed : scenario_.failed);
    if (result.status != Status::kPass || !result.reason.empty())
      scenario_.details += wrapped("  ", result.id) + details(result);
    return ended;
  }

  std::string end_scenario() {
    const auto [name, passed, failed, skipped, lines] = std::exchange(scenario_, {});
    if (name.empty()) return "";
    const auto part = [](std::uint64_t count, const char* what) {
      return count == 0 ? "" : fmt::format(", {} {}", count, what);
    };
    return fmt::format("{:<7} {:<44} {} passed{}{}\n{}",
                       failed > 0   ? "FAILED"
                       : passed > 0 ? "pass"
                                    : "skipped",
                       name, passed, part(failed, "failed"), part(skipped, "skipped"), lines);
  }

  std::string details(const Result& result) {
    if (result.status != Status::kWrong || result.errors.empty())
      return wrapped("    ", result.reason);
    if (++failures_ <= kFailuresDescribed) return error_lines(result);
    return purpose_ != Purpose::kSweep ? fmt::format("    {}\n", result.repeat) : "";
  }

  std::string footnote_mark(const std::string& own_work) {
    if (own_work.empty()) return "";
    const auto number = std::ranges::find(footnotes_, own_work) - footnotes_.begin();
    if (number == std::ssize(footnotes_)) footnotes_.push_back(own_work);
    return fmt::format("*{}", number + 1);
  }

  bool tail_ = false;
  bool is_replay_ = false;
  Purpose purpose_ = Purpose::kSweep;
  Qualifiers qualifiers_;
  std::string last_reason_;
  std::vector<std::string> footnotes_;
  std::optional<std::size_t> early_warnings_;  ///< Those that the heading has shown.
  std::uint64_t failures_ = 0;
  Scenario scenario_;
  std::map<std::string, std::uint64_t> skip_reasons_;
};

}  // namespace

std::string soak_progress(const Soak& soak, double elapsed_s) {
  return fmt::format("# {:.0f} s: {}, {} wrong, {} skipped{}\n", elapsed_s,
                     counted(soak.cases_measured, "case"), soak.cases_wrong, soak.cases_skipped,
                     soak.drift ? "; " + drift_text(*soak.drift) : "");
}

std::string table_of(const Report& report) {
  if (report.history || report.scaling) return trend_text(report);
  if (report.comparison) return comparison_table(report);
  TableView table;
  std::string text = table.heading(report.setup);
  for (const Result& result : report.results) text += table.rows(result);
  return text + table.footer(report);
}

std::unique_ptr<View> table_view() { return std::make_unique<TableView>(); }

}  // namespace collbench
