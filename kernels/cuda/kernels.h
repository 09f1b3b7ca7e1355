#pragma once

#include <cstdint>

#include "kernels/device.h"
#include "kernels/pattern/pattern.h"

namespace collbench::cuda {

constexpr unsigned kThreadsPerBlock = 256;
/// What one thread moves at once.
constexpr std::uint64_t kPackBytes = 16;
/// What one block covers. Each thread has all its loads in flight before it needs the first.
constexpr unsigned kPacksInFlight = 4;
constexpr std::uint64_t kBlockBytes = kPackBytes * kThreadsPerBlock * kPacksInFlight * 4;

constexpr std::uint64_t blocks_for(std::uint64_t bytes) {
  return (bytes + kBlockBytes - 1) / kBlockBytes;
}

/// A region and the blocks of the grid that cover it.
struct Job {
  Region region;
  std::uint64_t first_block;
};

/// The argument of the fill and check kernels, which cover many regions in one launch.
struct Sweep {
  const Job* jobs;
  Mismatch* mismatches;  ///< One for each job, for the check.
  std::uint32_t count;
};

/// Entry points for cudaLaunchKernel. The reduce kernel's argument is a ReduceStep.
const void* fill_kernel();
const void* check_kernel();
const void* reduce_kernel();

}  // namespace collbench::cuda
