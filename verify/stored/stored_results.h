#pragma once

// The jobs that read stored reports or logs, and publish what they make of them.

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "reports/compare/compare.h"
#include "reports/live/publisher.h"
#include "reports/readers/import.h"

namespace collbench {

/// `sides` are the baseline and the candidate. It returns the exit code.
int compare_stored(const Words& sides, const Hints& hints, const Criteria& criteria,
                   const std::vector<OutputRequest>& outputs, const Labels& labels);

/// Each launch after the first goes to numbered outputs. It returns the exit code of the worst.
/// `date` is for a log that has none, as the user wrote it.
int import_log(const std::string& path, const Hints& hints, const std::optional<std::string>& date,
               std::vector<OutputRequest> outputs, const Labels& labels);

/// With no outputs, it prints their tables. With `by`, it makes one report of their scaling.
void rewrite_reports(const Words& paths, const Hints& hints, const std::optional<std::string>& by,
                     const std::vector<OutputRequest>& outputs, const Labels& labels);

}  // namespace collbench
