#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "transports/control/channel.h"
#include "transports/launch/launcher.h"

namespace collbench {

/// Where processes that have no bootstrap find process 0.
struct RendezvousAddress {
  /// One host. Where collbench picks the port there are several, in case one is taken.
  std::vector<Endpoint> endpoints;
  std::string token = {};
};

/// From MASTER_ADDR, MASTER_PORT, COLLBENCH_PORT, COLLBENCH_TOKEN and the launcher's variables.
/// Throws UsageError.
RendezvousAddress find_rendezvous_address(const Launcher& launcher);

/// COLLBENCH_PORT.
std::optional<std::uint16_t> chosen_port();

/// "gpu007" of Slurm's "gpu[007-010,012],login1".
std::string first_host_in(std::string_view node_list);

}  // namespace collbench
