#pragma once

// The dates and labels that commands put on reports which they did not measure.

#include <chrono>
#include <exception>
#include <string>

#include "reports/records/report.h"

namespace collbench {

/// When it was last written, or for a pipe the present.
std::chrono::sys_seconds time_of_file(const std::string& path);

/// For a report that this command made: its version, the present time and the labels.
void stamp_as_new(Report& report, const Labels& labels);

/// What takes the place of older outputs when the input is refused, so that no pass outlives that.
Report refusal_report(const std::exception& error, const Labels& labels);

}  // namespace collbench
