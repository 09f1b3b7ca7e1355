// The CUDA kernels' own source, compiled for the host and run one thread after another.
//
// With STANDIN_WORKING_CHECKS=N, the check kernel does nothing after its Nth launch on a thread.

#include <algorithm>
#include <cstring>

#include "tests/standin/cuda_runtime.h"

namespace {

// NOLINTBEGIN: these are CUDA's names.
thread_local uint3 threadIdx;
thread_local uint3 blockIdx;

using Counter = unsigned long long;
void atomicAdd(Counter* total, Counter value) { *total += value; }
void atomicMin(Counter* total, Counter value) { *total = std::min(*total, value); }
void atomicMax(Counter* total, Counter value) { *total = std::max(*total, value); }

}  // namespace

#undef __device__
#undef __global__
#undef __forceinline__
#undef __grid_constant__
#define __grid_constant__
#define __device__
#define __global__
#define __forceinline__ inline
#include "kernels/cuda/kernels.cu"
// NOLINTEND

namespace {

/// Blocks run last to first, as a kernel may count on no order.
template <typename Argument>
bool emulate(void (*kernel)(Argument), void (*body)(Argument) = nullptr) {
  const auto run = [body = body != nullptr ? body : kernel](const void* bytes, unsigned blocks,
                                                            unsigned threads) {
    Argument argument{};
    std::memcpy(&argument, bytes, sizeof argument);
    for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
      for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) body(argument);
    }
  };
  standin::register_kernel(reinterpret_cast<const void*>(kernel), sizeof(Argument), run);
  return true;
}

void failing_check(collbench::cuda::TaskList sweep) {
  static const int working = standin::setting("STANDIN_WORKING_CHECKS", -1);
  thread_local int launches = 0;
  if (working < 0 || launches < working) collbench::cuda::check(sweep);
  if (blockIdx.x == 0 && threadIdx.x + 1 == collbench::cuda::kThreadsPerBlock) ++launches;
}

bool emulate_reductions() {
  for (const collbench::DataType dtype : collbench::all_values<collbench::DataType>()) {
    for (const collbench::Op op : collbench::all_values<collbench::Op>()) {
      emulate(reinterpret_cast<void (*)(collbench::cuda::Mix)>(
          const_cast<void*>(collbench::cuda::reduce_kernel(dtype, op))));
    }
  }
  return true;
}

[[maybe_unused]] const bool kRegistered = emulate(collbench::cuda::fill) &&
                                          emulate(collbench::cuda::check, failing_check) &&
                                          emulate(collbench::cuda::digest) && emulate_reductions();

}  // namespace
