// Takes the place of the CUDA sources in a build without them.

#include <stdexcept>

#include "kernels/cuda/cuda_device.h"

namespace collbench {

CudaStatus cuda_status() { return {0, "this collbench was built without CUDA"}; }

std::unique_ptr<Device> open_cuda_device(int /*index*/) {
  throw std::runtime_error(cuda_status().problem);
}

}  // namespace collbench
