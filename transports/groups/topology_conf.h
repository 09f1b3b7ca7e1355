#pragma once

#include <span>
#include <string_view>

#include "transports/groups/topology.h"
#include "transports/groups/topology_lines.h"

namespace collbench {

/// Whether the line starts with a key and `=`, as Slurm's do.
bool starts_with_key(std::string_view line);

/// From Slurm's topology.conf, or what `scontrol show topology` prints. Throws UsageError.
Topology parse_topology_conf(std::span<const TopologyLine> lines);

}  // namespace collbench
