#pragma once

#include <string>

namespace collbench {

/// "CLUSTER-UUID.CLIQUE", as in the node label nvidia.com/gpu.clique. GPUs on different hosts share
/// NVLink only if theirs are equal. It is empty if the GPU is in no domain, or NVML cannot say.
std::string nvlink_domain_of(const std::string& gpu_uuid);

}  // namespace collbench
