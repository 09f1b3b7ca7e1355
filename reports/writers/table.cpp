#include "reports/writers/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "kernels/base/text.h"
#include "reports/version.h"

namespace collbench {
namespace {

constexpr std::size_t kWidth = 100;
constexpr std::size_t kLabelWidth = 51;
constexpr std::size_t kGroupsShown = 8;
constexpr std::size_t kErrorsShown = 3;

/// Lines that each start with `indent`, broken at spaces where there are any.
std::string wrapped(std::string_view indent, std::string_view text) {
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

std::string figure(double value, int width) {
  const int decimals = value >= 1e5 ? 0 : value >= 1 || value == 0 ? 2 : 3;
  return fmt::format("{:>{}.{}f}", value, width, decimals);
}

/// With `tail`, the 99th percentile takes the place of the algorithm bandwidth.
std::string figures_text(const std::optional<Figures>& figures, bool tail) {
  if (!figures) return fmt::format("{:>10} {:>8} {:>8}", "-", "-", "-");
  return fmt::format("{} {} {}", figure(figures->time_us.median, 10),
                     figure(tail ? figures->time_us.p99.value_or(0) : figures->algbw_gb_s, 8),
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
  if (result.errors.empty()) return "";
  std::string lines;
  for (std::size_t i = 0; i < std::min(result.errors.size(), kErrorsShown); ++i) {
    lines += wrapped("    ", result.errors[i].message);
  }
  return lines + fmt::format("    wrong data in {}\n", counted(result.calls_wrong, "call"));
}

std::string qualifier_line(const Qualifiers& qualifiers) {
  std::string text = qualifiers.empty() ? "with the defaults" : "with";
  for (const auto& [key, value] : qualifiers) text += fmt::format(" {}={}", key, value);
  return wrapped("# ", text);
}

}  // namespace

std::string Table::heading(const Setup& setup) {
  tail_ = setup.timing == "isolated";
  std::set<std::string> hosts;
  for (const RankInfo& rank : setup.ranks) hosts.insert(rank.host);
  std::string text =
      wrapped("# ", fmt::format("collbench {}: {}, {} on {} ({})", collbench_version(),
                                setup.transport, counted(setup.world_size, "rank"),
                                counted(hosts.size(), "host"), setup.transport_version));
  text += wrapped("# ", fmt::format("{}; {} timing, median of the slowest rank; seed {}",
                                    setup.ranks.front().device, setup.timing, setup.seed));
  for (const std::string& warning : setup.warnings) text += wrapped("# ", "warning: " + warning);
  constexpr std::string_view kColumns = "{:<18} {:<11} {:<4} {:<5}{:>10} {:>10} {:>8} {:>8} {:>7}";
  text += fmt::format(kColumns, "# collective", "dtype", "op", "place", "bytes", "time",
                      tail_ ? "p99" : "algbw", "busbw", "calls");
  return text + fmt::format("  status\n#{:>61} {:>8} {:>8}\n", "us", tail_ ? "us" : "GB/s", "GB/s");
}

std::string Table::footnote_mark(const std::string& own_work) {
  if (own_work.empty()) return "";
  const auto number = std::ranges::find(footnotes_, own_work) - footnotes_.begin();
  if (number == std::ssize(footnotes_)) footnotes_.push_back(own_work);
  return fmt::format("*{}", number + 1);
}

std::string Table::rows(const Result& result) {
  std::string text;
  if (result.qualifiers != qualifiers_) text = qualifier_line(result.qualifiers);
  qualifiers_ = result.qualifiers;
  const auto or_dash = [](const std::string& word) { return word == "none" ? "-" : word; };
  const char* const placement = result.dtype == "none" ? "-" : result.in_place ? "in" : "out";
  text += fmt::format("{:<18} {:<11} {:<4} {:<3} {:>11} {} {:>7}  {}{}\n", result.collective,
                      or_dash(result.dtype), or_dash(result.op), placement, result.bytes,
                      figures_text(result.figures, tail_), result.calls, name_of(result.status),
                      footnote_mark(result.own_work));
  // A sweep that is skipped gives its reason once.
  const std::string reason = result.status == Status::kSkipped ? result.reason : "";
  if (reason != skip_reason_) text += wrapped("    ", reason);
  skip_reason_ = reason;
  return text + group_rows(result.groups, tail_) + error_lines(result);
}

std::string Table::footer(const Report& report) const {
  std::string text;
  for (std::size_t i = 0; i < footnotes_.size(); ++i) {
    text += wrapped("# ", fmt::format("*{} the time includes {}", i + 1, footnotes_[i]));
  }
  std::string verdict(name_of(report.verdict));
  std::ranges::transform(verdict, verdict.begin(), [](unsigned char c) { return std::toupper(c); });
  return text + fmt::format("{}: {}\n", verdict, report.summary);
}

}  // namespace collbench
