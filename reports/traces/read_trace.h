#pragma once

#include <string>
#include <vector>

#include "reports/workload/workload.h"

namespace collbench {

/// The collectives of the job that wrote these files or folders: NCCL's or RCCL's log, Flight
/// Recorder dumps or PyTorch profiles, of one rank or of many. The result has at least one call.
/// Otherwise throws a UsageError with the cause, and with how to record a better trace.
Workload read_trace(const std::vector<std::string>& paths);

/// Whether the file is a trace of any of those kinds, even one that cannot be replayed.
bool holds_trace(const std::string& path);

}  // namespace collbench
