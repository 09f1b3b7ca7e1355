#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "base/text.h"

namespace collbench {

/// The rest of the file's first line that starts with `key`; empty if there is none.
inline std::string line_after(const std::filesystem::path& file, std::string_view key = {}) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(key)) return std::string(trim(line.substr(key.size())));
  }
  return {};
}

}  // namespace collbench
