#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kernels/device.h"

namespace collbench {

/// Runs Google Benchmark over the device's kernels on buffers of `bytes`. `flags` are its own
/// `--benchmark_*` options. Throws if a flag is unknown, none match, or a check finds wrong data.
void run_kernel_benchmarks(Device& device, DeviceKind kind, std::size_t bytes,
                           std::vector<std::string> flags);

}  // namespace collbench
