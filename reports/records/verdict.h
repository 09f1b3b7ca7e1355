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
};

/// Sets the report's verdict and summary from its results.
void conclude(Report& report, const std::optional<Interruption>& interruption);

}  // namespace collbench
