#pragma once

#include <string>
#include <vector>

#include "transports/groups/topology.h"

namespace collbench {

struct TopologyFile {
  Topology topology;
  std::vector<std::string> paths;  ///< Its own, and then those that it includes.
  std::vector<std::string> warnings = {};
};

/// Reads any form of `--topology`. Throws a UsageError with the file, line and cause.
TopologyFile read_topology(const std::string& path);

}  // namespace collbench
