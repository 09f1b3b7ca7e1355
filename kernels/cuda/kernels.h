#pragma once

#include <cstdint>

#include "kernels/elements/data_type.h"
#include "kernels/elements/op.h"
#include "kernels/pattern/pattern.h"

namespace collbench::cuda {

constexpr unsigned kThreadsPerBlock = 256;
/// What one thread moves at once.
constexpr std::uint32_t kPackBytes = 16;
/// What one block of the reduce kernel covers.
constexpr std::uint64_t kReduceBlockBytes = kPackBytes * kThreadsPerBlock * 16;

/// The reduce kernel's argument: a Reduction of a few buffers, each of which it goes over once.
struct Mix {
  static constexpr unsigned kMostBuffers = 8;

  std::uint64_t count;
  int divisor = 1;
  unsigned input_count = 0;
  unsigned output_count = 0;
  const std::byte* inputs[kMostBuffers] = {};
  std::byte* outputs[kMostBuffers] = {};
};

constexpr std::uint64_t blocks_for(const Mix& mix, std::uint64_t element_bytes) {
  return (mix.count * element_bytes + kReduceBlockBytes - 1) / kReduceBlockBytes;
}

/// The fill and check kernels give one block to each block of the pattern that a region touches.
constexpr std::uint64_t blocks_for(const Region& region) {
  const std::uint64_t size = region.pattern.element_bytes;
  if (region.count == 0) return 0;
  return ((region.first + region.count) * size - 1) / Echo::kBlockBytes -
         region.first * size / Echo::kBlockBytes + 1;
}

/// A region and the blocks of the grid that cover it.
struct RegionTask {
  Region region;
  std::uint64_t first_block;
};

/// The argument of the fill, check and digest kernels, which cover many regions in one launch.
struct TaskList {
  const RegionTask* jobs;
  void* results;  ///< For each job, the check's Mismatch or the digest's 64-bit hash.
  std::uint32_t count;
};

/// Entry points for cudaLaunchKernel.
const void* fill_kernel();
const void* check_kernel();
const void* digest_kernel();
const void* reduce_kernel(DataType dtype, Op op);

}  // namespace collbench::cuda
