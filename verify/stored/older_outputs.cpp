#include "verify/stored/older_outputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/output_file.h"
#include "base/text.h"

namespace collbench {

std::string numbered_path(const std::string& path, std::size_t launch) {
  std::filesystem::path file = path;
  return file.replace_filename(
      fmt::format("{}-{}{}", file.stem().string(), launch, file.extension().string()));
}

void remove_older_outputs(std::span<const OutputRequest> outputs) {
  for (const OutputFile& file : open_outputs(outputs)) {
    if (!file.is_stream()) std::filesystem::remove(file.path());
  }
}

std::vector<std::string> older_launch_warnings(std::span<const OutputRequest> outputs,
                                               std::size_t launches) {
  std::vector<std::string> warnings;
  for (const OutputRequest& output : outputs) {
    if (OutputFile(output.path).is_stream()) continue;
    std::vector<std::string> older;
    std::error_code unknown;
    for (std::size_t launch = std::max<std::size_t>(launches, 1) + 1;
         std::filesystem::exists(numbered_path(output.path, launch), unknown); ++launch)
      older.push_back(numbered_path(output.path, launch));
    if (!older.empty())
      warnings.push_back(
          fmt::format("left {} in place, which this log did not write", listed(older)));
  }
  return warnings;
}

}  // namespace collbench
