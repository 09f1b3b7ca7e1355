#pragma once

#include <map>
#include <string>
#include <vector>

namespace collbench {

/// How a job's hosts are wired, as far as that is known.
struct Fabric {
  /// By host, the switches above it, from its rack's to the root. They form a forest: hosts that
  /// share one switch share all above it. A host that no topology lists has no entry.
  std::map<std::string, std::vector<std::string>> switches = {};
  /// By rank, its GPU's NVLink domain, or an empty name. It is empty where no rank has one.
  std::vector<std::string> nvlink_domains = {};
};

}  // namespace collbench
