#pragma once

#include <memory>

#include "kernels/device.h"

namespace collbench {

/// Ordinary memory, with kernels that run at once on the calling thread.
std::unique_ptr<Device> open_host_device();

}  // namespace collbench
