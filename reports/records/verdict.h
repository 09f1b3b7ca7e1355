#pragma once

#include <optional>
#include <string>

#include "base/errors.h"
#include "reports/records/report.h"

namespace collbench {

/// Why a run stopped before its last case.
struct Interruption {
  Verdict verdict = Verdict::kIncomplete;
  std::string reason = {};
  int signal = 0;
  std::vector<Suspect> suspects = {};
  FailureSource source = FailureSource::kOther;
};

struct Conclusion {
  Verdict verdict = Verdict::kInconclusive;
  std::string summary = {};

  void write_to(Report& report) const {
    report.verdict = verdict;
    report.summary = summary;
  }
};

/// Sets the report's verdict, summary and suspects from its results.
void conclude(Report& report, const std::optional<Interruption>& interruption);

/// Even if the run never got as far as a verdict.
bool has_wrong_data(const Report& report);

/// Starts the warning on an imported log in which a run failed before its first row.
constexpr std::string_view kLostRunWarning = "left out a run with no rows, in which ";

/// "WRONG: " and the summary.
std::string verdict_line(const Report& report);

/// Those of its suspects, but for links, as either end of one may be sound.
std::vector<std::string> bad_hosts(const Report& report);
/// Those that a health check cleared, if it ran to its end and applied all that was asked for.
std::vector<std::string> good_hosts(const Report& report);

}  // namespace collbench
