#pragma once

// Workloads as TOML. docs/replay.md describes the format.

#include <string>

#include "base/text.h"
#include "reports/workload/workload.h"

namespace collbench {

constexpr const char* kWorkloadFormat = "collbench.workload/1";

/// One workload file, or a trace's files and folders. Throws UsageError.
Workload read_workload(const Words& paths);

/// The same for a file that is known to be a workload's.
Workload read_workload_file(const std::string& path);

std::string workload_text(const Workload& workload);

}  // namespace collbench
