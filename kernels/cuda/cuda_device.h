#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/device.h"

namespace collbench {

struct CudaStatus {
  int gpus = 0;
  std::string problem = {};  ///< Why there are none.
  std::string runtime_version = {};
  std::string driver_version = {};  ///< The newest CUDA that the driver supports.
  /// Whether the problem lies in the installed software, and so says nothing of the GPUs.
  bool is_software_problem = true;
  std::vector<std::string> uuids = {};  ///< Of the visible GPUs, in their order.
};

CudaStatus cuda_status();

/// Makes the visible GPU `index` current on the calling thread and gives it a stream of its own.
std::unique_ptr<Device> open_cuda_device(int index);

}  // namespace collbench
