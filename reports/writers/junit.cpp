#include <fmt/format.h>

#include "reports/writers/cells.h"
#include "reports/writers/formats.h"
#include "reports/writers/trends.h"

namespace collbench {
namespace {

struct JunitCounts {
  std::size_t tests = 0;
  std::size_t failures = 0;
  std::size_t errors = 0;
  std::size_t skipped = 0;
};

std::string outcome_of(const Result& result, JunitCounts& counts) {
  ++counts.tests;
  if (result.status == Status::kPass) return "";
  if (result.status == Status::kSkipped || result.status == Status::kUnchecked) {
    ++counts.skipped;
    return fmt::format(
        R"(<skipped message="{}"/>)",
        markup_escaped(result.reason.empty() ? "timed, but not checked" : result.reason));
  }
  const bool failed = result.status == Status::kWrong || result.status == Status::kSlow;
  ++(failed ? counts.failures : counts.errors);
  std::string details;
  for (const DataError& error : result.errors) details += error.message + "\n";
  if (!result.repeat.empty()) details += "repeat: " + result.repeat;
  return fmt::format(
      R"(<{0} type="{1}" message="{2}">{3}</{0}>)", failed ? "failure" : "error",
      name_of(result.status),
      markup_escaped(result.errors.empty() ? result.reason : result.errors.front().message),
      markup_escaped(details));
}

std::string test_case(std::string_view group, std::string_view name, const std::string& outcome) {
  return fmt::format("    <testcase classname=\"collbench.{}\" name=\"{}\">{}</testcase>\n",
                     markup_escaped(group), markup_escaped(name), outcome);
}

std::string document(const std::string& suites) {
  return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n" + suites + "</testsuites>\n";
}

std::string properties(const Labels& labels) {
  std::string text;
  for (const auto& [key, value] : labels) {
    text += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", markup_escaped(key),
                        markup_escaped(value));
  }
  return text.empty() ? "" : "    <properties>\n" + text + "    </properties>\n";
}

/// Each case of a history is a test, which fails while it is slower than it was.
std::string trend_cases(const History& history, JunitCounts& counts) {
  std::string rows;
  for (const auto& [series, trend, changes] : shown_trends(history)) {
    Result result{.id = trend->id, .reason = trend->id + " " + trend->reason};
    for (const LastingChange* const change : changes) result.reason += "; " + change_line(*change);
    if (trend->outcome == TrendOutcome::kRetired) result.reason = "it is no longer run";
    if (trend->outcome == TrendOutcome::kMissing) result.status = Status::kError;
    if (trend->outcome == TrendOutcome::kRegressed) result.status = Status::kSlow;
    const bool passes =
        trend->outcome == TrendOutcome::kUnchanged || trend->outcome == TrendOutcome::kChanged;
    counts.tests += passes ? 1 : 0;
    rows +=
        test_case("history." + series->name, trend->id, passes ? "" : outcome_of(result, counts));
  }
  return rows;
}

Writer suite_writer() {
  return [rows = std::string(), counts = JunitCounts{}](const Report& report) mutable {
    while (counts.tests < report.results.size()) {
      const Result& result = report.results[counts.tests];
      rows += test_case(result.scenario.empty() ? result.collective : result.scenario, result.id,
                        outcome_of(result, counts));
    }
    // The run as a whole is a test too, so that one which ended early or measured nothing is red.
    JunitCounts total = counts;
    const std::string trends = report.history ? trend_cases(*report.history, total) : "";
    const bool is_explained = report.verdict == Verdict::kPass ||
                              report.verdict == Verdict::kUnchecked || counts.failures > 0 ||
                              (report.verdict == Verdict::kSlow && total.failures > 0);
    Result failure{.id = "", .reason = report.summary};
    failure.status = Status::kError;
    total.tests += is_explained && report.results.empty() ? 1 : 0;
    const std::string run =
        is_explained && !report.results.empty()
            ? ""
            : test_case("run", "verdict", is_explained ? "" : outcome_of(failure, total));
    return fmt::format(
        "  <testsuite name=\"collbench\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
        "time=\"{:.3f}\">\n"
        "{}{}{}{}  </testsuite>\n",
        total.tests, total.failures, total.errors, total.skipped, report.elapsed_s,
        properties(report.setup.labels), rows, trends, run);
  };
}

}  // namespace

Writer junit_writer() {
  return [suite = suite_writer()](const Report& report) { return document(suite(report)); };
}

std::string junit_of(std::span<const Report> reports) {
  std::string suites;
  for (const Report& report : reports) suites += suite_writer()(report);
  return document(suites);
}

}  // namespace collbench
