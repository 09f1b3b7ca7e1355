#pragma once

// What an earlier command left at the paths of this one's outputs.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "reports/live/publisher.h"

namespace collbench {

/// "out-2.json" for "out.json" and the second launch.
std::string numbered_path(const std::string& path, std::size_t launch);

/// For an input that is refused, which an earlier pass must not outlive.
void remove_older_outputs(std::span<const OutputRequest> outputs);

/// A warning for each output that has numbered files beyond this many launches. They are not
/// removed, as the user may have given such a name to something else.
std::vector<std::string> older_launch_warnings(std::span<const OutputRequest> outputs,
                                               std::size_t launches);

}  // namespace collbench
