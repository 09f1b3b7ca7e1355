#pragma once

#include <string>
#include <vector>

#include "base/errors.h"

namespace collbench {

/// A line of a topology that says something, without its comment and with those that continue it.
struct TopologyLine {
  std::string text;
  std::string place;  ///< "FILE:LINE".

  /// Runs `read`, and puts the place before any UsageError.
  void at_line(const auto& read) const {
    try {
      read();
    } catch (const UsageError& error) {
      throw UsageError("{}: {}", place, error.what());
    }
  }
};

struct TopologyText {
  std::vector<TopologyLine> lines = {};  ///< An `Include` is replaced by its file's lines.
  std::vector<std::string> files = {};   ///< All that were read.
};

/// Throws a UsageError with the file, line and cause.
TopologyText read_topology_lines(const std::string& path);

}  // namespace collbench
