#include "kernels/nvml/nvlink_domain.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdint>
#include <span>

namespace collbench {
namespace {

constexpr int kNvmlSuccess = 0;

/// nvmlGpuFabricInfo_v2_t of nvml.h.
struct NvmlFabricInfo {
  static constexpr std::uint8_t kCompleted = 3;

  std::uint32_t version = sizeof(NvmlFabricInfo) | 2U << 24;
  std::array<std::uint8_t, 16> cluster_uuid = {};
  int status = kNvmlSuccess;
  std::uint32_t clique_id = 0;
  std::uint8_t state = 0;
  std::uint32_t health_mask = 0;
};
static_assert(NvmlFabricInfo{}.version == 0x02000024);

/// False too if this NVML is too old to have the function.
template <typename... Arguments>
bool call_nvml(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == kNvmlSuccess;
}

}  // namespace

std::string nvlink_domain_of(const std::string& gpu_uuid) {
  if (gpu_uuid.empty()) return {};
  // It stays loaded, as NCCL shares it. NVML counts its users, so a shutdown ends only this one.
  void* const nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (nvml == nullptr || !call_nvml(nvml, "nvmlInit_v2")) return {};
  void* gpu = nullptr;
  NvmlFabricInfo info;
  const bool answers = call_nvml(nvml, "nvmlDeviceGetHandleByUUID", gpu_uuid.c_str(), &gpu) &&
                       call_nvml(nvml, "nvmlDeviceGetGpuFabricInfoV", gpu, &info);
  call_nvml(nvml, "nvmlShutdown");
  if (!answers || info.state != NvmlFabricInfo::kCompleted || info.status != kNvmlSuccess ||
      info.cluster_uuid == NvmlFabricInfo{}.cluster_uuid)
    return {};
  const auto hex = [&](std::size_t first, std::size_t bytes) {
    return fmt::format("{:02x}", fmt::join(std::span(info.cluster_uuid).subspan(first, bytes), ""));
  };
  return fmt::format("{}-{}-{}-{}-{}.{}", hex(0, 4), hex(4, 2), hex(6, 2), hex(8, 2), hex(10, 6),
                     info.clique_id);
}

}  // namespace collbench
