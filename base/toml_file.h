#pragma once

#include <string>
#include <vector>

#include "base/errors.h"

namespace collbench {

/// A key of a TOML file, with its value as text.
struct TomlEntry {
  std::string key;
  std::string origin;               ///< "file:line".
  std::vector<std::string> values;  ///< One, or an array's. An inner array reads "[0,2]".
  std::vector<std::vector<TomlEntry>> tables = {};  ///< Instead, for [key] or each [[key]].

  /// Runs `read`, and puts this entry's origin before any UsageError from it.
  template <typename Read>
  auto at_line(Read read) const {
    try {
      return read();
    } catch (const UsageError& error) {
      throw UsageError(origin + ": " + error.what());
    }
  }
};

/// The top-level keys, in the order of their lines. Throws UsageError.
std::vector<TomlEntry> read_toml(const std::string& path,
                                 std::size_t most_bytes = std::size_t{1} << 20);

}  // namespace collbench
