#pragma once

// The jobs that read stored reports or logs, and publish what they make of them.

#include <string>
#include <vector>

#include "base/text.h"
#include "reports/compare/compare.h"
#include "reports/live/publisher.h"
#include "reports/readers/import.h"

namespace collbench {

/// `sides` are the baseline and the candidate. It returns the exit code.
int compare_stored(const Words& sides, const Hints& hints, const Criteria& criteria,
                   const std::vector<OutputRequest>& outputs);

/// Each launch after the first goes to numbered outputs. It returns the exit code of the worst.
int import_log(const std::string& path, const Hints& hints, std::vector<OutputRequest> outputs);

/// With no outputs, it prints their tables.
void rewrite_reports(const Words& paths, const Hints& hints,
                     const std::vector<OutputRequest>& outputs);

}  // namespace collbench
