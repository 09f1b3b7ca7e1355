#pragma once

#include <string_view>

namespace collbench {

std::string_view collbench_version();

}  // namespace collbench
