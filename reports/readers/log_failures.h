#pragma once

// The messages by which tools, libraries, launchers, schedulers and shells say that a run failed.

#include <optional>

#include "reports/readers/log_lines.h"
#include "reports/records/verdict.h"

namespace collbench {

struct LoggedFailure {
  Interruption interruption;
  /// It says only that the run did not exit with 0, which a run that is too slow does not either.
  bool is_exit_status = false;
};

std::optional<LoggedFailure> failure_in(const LogLine& line);

}  // namespace collbench
