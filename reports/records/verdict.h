#pragma once

#include <optional>
#include <string>

#include "reports/records/report.h"

namespace collbench {

/// Why a run stopped before its last case.
struct Interruption {
  Verdict verdict = Verdict::kIncomplete;
  std::string reason = {};
  int signal = 0;
  std::vector<Suspect> suspects = {};
};

/// Sets the report's verdict, summary and suspects from its results.
void conclude(Report& report, const std::optional<Interruption>& interruption);

/// Even if the run never got as far as a verdict.
bool has_wrong_data(const Report& report);

std::string_view name_of(Suspect::Kind kind);
std::string_view name_of(Contrast::Outcome outcome);
Contrast::Outcome parse_outcome(std::string_view word);

/// As nccl-tests has it: from the mean time of every rank, whatever its group.
Figures overall_figures(const Result& result);
/// Over the cases that were measured or are of size 0, as nccl-tests' footer has it.
double mean_busbw(const Report& report);

/// Starts the warning on an imported log in which a run failed before its first row.
constexpr std::string_view kLostRunWarning = "left out a run with no rows, in which ";

/// "WRONG: " and the summary.
std::string verdict_line(const Report& report);

/// Those of its suspects, but for links, as either end of one may be sound.
std::vector<std::string> bad_hosts(const Report& report);
/// Those that a health check cleared, if it ran to its end.
std::vector<std::string> good_hosts(const Report& report);

}  // namespace collbench
