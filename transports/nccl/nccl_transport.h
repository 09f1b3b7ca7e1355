#pragma once

#include <memory>
#include <string>

#include "transports/communicator.h"
#include "transports/nccl/tuning.h"

namespace collbench {

/// Loads NCCL from `path`, or from the usual places if that is empty. It needs no GPU yet.
std::unique_ptr<Transport> open_nccl_transport(const std::string& path, const Tuning& tuning = {});

/// Lets this process share a GPU with others. NCCL refuses that on one host, so each process poses
/// as a host of its own and data goes through sockets. Call it before NCCL is loaded.
void allow_gpu_sharing(int process, bool all_on_one_host);

}  // namespace collbench
