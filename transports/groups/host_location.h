#pragma once

#include <span>
#include <string>
#include <vector>

#include "transports/groups/fabric.h"
#include "transports/groups/topology_file.h"

namespace collbench {

/// What a process knows of where it runs. Slurm's variables may be empty, or another node's.
struct HostLocation {
  std::string host;
  std::string node_name = {};  ///< SLURMD_NODENAME.
  std::string address = {};    ///< SLURM_TOPOLOGY_ADDR, such as "top.s0.n3".
  std::string pattern = {};    ///< SLURM_TOPOLOGY_ADDR_PATTERN, such as "switch.switch.node".
};

void fields(auto& wire, HostLocation& l) { wire(l.host, l.node_name, l.address, l.pattern); }

HostLocation own_location();

struct LocatedHosts {
  Fabric fabric = {};  ///< Without NVLink domains.
  std::vector<std::string> warnings = {};
};

/// By `file`, or where that is null by Slurm's addresses. Throws a UsageError if the file has none
/// of the hosts.
LocatedHosts locate_hosts(std::span<const HostLocation> processes, const TopologyFile* file);

/// By rank, its rack's number, counted from 0 in the order of the ranks. Hosts that the fabric
/// lacks share one. It is empty where there is no topology.
std::vector<int> rack_numbers(const Fabric& fabric, std::span<const std::string> hosts);

}  // namespace collbench
