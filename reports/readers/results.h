#pragma once

#include <string>
#include <vector>

#include "reports/readers/import.h"

namespace collbench {

/// The launches in a report, another tool's output, or a folder of either. A folder that has .json
/// files gives only those. There is at least one, or it throws a UsageError that names the file.
std::vector<Report> read_results(const std::string& path, const Hints& hints);

/// The files that `read_results` reads for these paths.
std::vector<std::string> files_at(std::span<const std::string> paths);

}  // namespace collbench
