#pragma once

#include <memory>
#include <string>
#include <vector>

#include "transports/communicator.h"
#include "transports/launch/launch.h"

namespace collbench {

/// Every process calls this together, for each rank's host.
std::vector<std::string> gather_hosts(const Launch& launch, Control& processes);

/// One process's part of a run: the transport, and a device for each of its ranks.
class ProcessContext {
 public:
  /// Throws if this process lacks the library or its GPUs.
  ProcessContext(Launch launch, Control& processes, std::vector<std::string> hosts);

  const Launch& launch() const { return launch_; }
  Control& processes() const { return processes_; }
  Transport& transport() const { return *transport_; }

  /// By rank.
  const std::vector<std::string>& hosts() const { return hosts_; }

  /// The UUIDs of all that this process sees; on the CPU, only if the launch counts them.
  const std::vector<std::string>& visible_gpus() const { return visible_gpus_; }

  /// Call it on the thread that runs `rank`, which must be one of this process's.
  std::unique_ptr<Device> open_device(int rank) const;

 private:
  void choose_gpus();

  Launch launch_;
  Control& processes_;
  std::vector<std::string> hosts_;
  std::unique_ptr<Transport> transport_;
  std::vector<std::string> visible_gpus_;
  int first_gpu_ = 0;
  int gpus_ = 1;
};

}  // namespace collbench
