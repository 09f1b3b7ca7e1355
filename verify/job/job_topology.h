#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/live/publisher.h"
#include "transports/control/control.h"
#include "transports/groups/host_location.h"

namespace collbench {

/// What became of `--topology` in the first process, which alone reads it.
struct GivenTopology {
  std::optional<TopologyFile> file = {};
  std::string error = {};  ///< Kept until the other processes can be told.
};

/// Call it before any output is claimed, as one may be a file that the topology includes.
GivenTopology read_given_topology(const std::string& path, std::span<const OutputRequest> outputs);

struct JobTopology {
  LocatedHosts located = {};    ///< Only in the first process, as it grows with the job.
  std::vector<int> racks = {};  ///< By rank, in every process.
};

/// Every process calls this together. `hosts` is by rank. Throws a SharedError.
JobTopology share_topology(Control& processes, const GivenTopology& given,
                           std::span<const std::string> hosts);

}  // namespace collbench
