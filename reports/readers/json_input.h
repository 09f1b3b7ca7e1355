#pragma once

#include <nlohmann/json.hpp>

#include "base/text_file.h"

namespace collbench {

constexpr std::size_t kLargestJson = std::size_t{256} << 20;
constexpr int kDeepestJson = 32;

/// Throws a UsageError that names the file and the cause.
nlohmann::ordered_json read_json(TextFile& file);

}  // namespace collbench
