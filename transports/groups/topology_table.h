#pragma once

#include <span>

#include "transports/groups/topology.h"
#include "transports/groups/topology_lines.h"

namespace collbench {

/// From lines of `HOST SWITCH`, whose further columns are higher tiers. Throws UsageError.
Topology parse_topology_table(std::span<const TopologyLine> lines);

}  // namespace collbench
