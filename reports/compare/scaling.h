#pragma once

#include <span>
#include <string>

#include "reports/records/report.h"

namespace collbench {

/// A report with a `scaling` of the launches by "ranks" or by a label, and the worst one's verdict.
/// There must be a launch. Throws a UsageError for one that lacks the label or is not of a sweep.
Report scale_by(std::span<const Report> launches, const std::string& by);

}  // namespace collbench
