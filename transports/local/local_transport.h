#pragma once

#include <memory>

#include "transports/communicator.h"

namespace collbench {

constexpr int kMostLocalRanks = 16384;

/// Collectives between `ranks` threads of this process, through each other's buffers.
std::unique_ptr<Transport> open_local_transport(int ranks, DeviceKind device);

}  // namespace collbench
