#include "verify/job/job_topology.h"

#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "reports/live/publisher.h"
#include "verify/run/preflight.h"

namespace collbench {

GivenTopology read_given_topology(const std::string& path,
                                  std::span<const OutputRequest> outputs) try {
  if (path.empty()) return {};
  TopologyFile file = read_topology(path);
  Words written;
  for (const OutputRequest& output : outputs) written.push_back(output.path);
  refuse_overwriting(written, file.paths);
  return {std::move(file)};
} catch (const UsageError& error) {
  return {.error = error.what()};
}

JobTopology share_topology(Control& processes, const GivenTopology& given,
                           std::span<const std::string> hosts) {
  using Answer = std::pair<std::string, std::vector<int>>;
  JobTopology topology;
  auto [error, racks] = decide(processes, own_location(), [&](const auto& all) -> Answer {
    if (!given.error.empty()) return {given.error, {}};
    try {
      topology.located = locate_hosts(all, given.file ? &*given.file : nullptr);
    } catch (const UsageError& none_matches) {
      return {none_matches.what(), {}};
    }
    return {"", rack_numbers(topology.located.fabric, hosts)};
  });
  // A file that was right yesterday may meet other hosts today, so an older report must go.
  if (!error.empty()) throw Disagreement(error, true);
  topology.racks = std::move(racks);
  return topology;
}

}  // namespace collbench
