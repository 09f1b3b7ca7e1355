#include <fmt/format.h>

#include "reports/writers/formats.h"

namespace collbench {
namespace {

/// XML cannot hold most control characters, and host names and messages need not be UTF-8.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : valid_utf8(text)) {
    if (c == '&' || c == '<' || c == '>' || c == '"' || c == '\n') {
      safe += fmt::format("&#{};", static_cast<int>(c));
    } else {
      safe += static_cast<unsigned char>(c) < ' ' ? '?' : c;
    }
  }
  return safe;
}

struct Counts {
  std::size_t tests = 0;
  std::size_t failures = 0;
  std::size_t errors = 0;
  std::size_t skipped = 0;
};

std::string outcome_of(const Result& result, Counts& counts) {
  ++counts.tests;
  if (result.status == Status::kPass) return "";
  if (result.status == Status::kSkipped || result.status == Status::kUnchecked) {
    ++counts.skipped;
    return fmt::format(R"(<skipped message="{}"/>)",
                       escaped(result.reason.empty() ? "timed, but not checked" : result.reason));
  }
  const bool failed = result.status == Status::kWrong || result.status == Status::kSlow;
  ++(failed ? counts.failures : counts.errors);
  std::string details;
  for (const DataError& error : result.errors) details += error.message + "\n";
  if (!result.repeat.empty()) details += "repeat: " + result.repeat;
  return fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", failed ? "failure" : "error",
                     name_of(result.status),
                     escaped(result.errors.empty() ? result.reason : result.errors.front().message),
                     escaped(details));
}

std::string test_case(std::string_view group, std::string_view name, const std::string& outcome) {
  return fmt::format("    <testcase classname=\"collbench.{}\" name=\"{}\">{}</testcase>\n",
                     escaped(group), escaped(name), outcome);
}

}  // namespace

Writer junit_writer() {
  return [rows = std::string(), counts = Counts{}](const Report& report) mutable {
    while (counts.tests < report.results.size()) {
      const Result& result = report.results[counts.tests];
      rows += test_case(result.scenario.empty() ? result.collective : result.scenario, result.id,
                        outcome_of(result, counts));
    }
    // The run as a whole is a test too, so that one which ended early or measured nothing is red.
    Counts total = counts;
    const bool is_explained = report.verdict == Verdict::kPass ||
                              report.verdict == Verdict::kUnchecked || counts.failures > 0;
    const std::string run =
        is_explained && !report.results.empty()
            ? ""
            : test_case("run", "verdict",
                        outcome_of({.id = "",
                                    .status = is_explained ? Status::kPass : Status::kError,
                                    .reason = report.summary},
                                   total));
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"collbench\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
        "time=\"{:.3f}\">\n"
        "{}{}  </testsuite>\n</testsuites>\n",
        total.tests, total.failures, total.errors, total.skipped, report.elapsed_s, rows, run);
  };
}

}  // namespace collbench
