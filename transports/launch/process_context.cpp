#include "transports/launch/process_context.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/machine.h"
#include "base/text.h"
#include "kernels/cuda/cuda_device.h"
#include "kernels/host/host_device.h"

namespace collbench {

std::vector<std::string> gather_hosts(const Launch& launch, Control& processes) {
  std::vector<std::string> hosts;
  for (const std::string& host : decide(processes, host_name(), std::identity{}))
    hosts.insert(hosts.end(), launch.ranks_per_process, host);
  return hosts;
}

ProcessContext::ProcessContext(Launch launch, Control& processes, std::vector<std::string> hosts)
    : launch_(std::move(launch)), processes_(processes), hosts_(std::move(hosts)) {
  if (launch_.device == DeviceKind::kCuda) {
    choose_gpus();
  } else if (launch_.counts_idle_gpus) {
    visible_gpus_ = cuda_status().uuids;
  }
  transport_ =
      launch_.transport->open({launch_.device, launch_.ranks(), launch_.transport_options,
                               launch_.imitates_nccl_tests, processes_.index(), launch_.share_gpu,
                               std::ranges::count(hosts_, hosts_.front()) == launch_.ranks()});
}

void ProcessContext::choose_gpus() {
  const CudaStatus cuda = cuda_status();
  if (cuda.gpus == 0) {
    throw RunError(
        FailureSource::kDevice,
        fmt::format("the {} transport has no usable GPU: {}; for the CPU, pass --device cpu",
                    name_of(launch_.transport), cuda.problem));
  }
  visible_gpus_ = cuda.uuids;
  gpus_ = launch_.gpus_in_use > 0 ? launch_.gpus_in_use : launch_.ranks_per_process;
  const auto first_rank =
      hosts_.begin() + std::ptrdiff_t{processes_.index()} * launch_.ranks_per_process;
  if (launch_.first_gpu.value_or(0) + gpus_ > cuda.gpus) {
    throw RunError(
        FailureSource::kDevice,
        fmt::format("a process on {} needs {} from number {} on, but has {} visible; use fewer "
                    "ranks, or --share-gpu to check results only",
                    *first_rank, counted(gpus_, "GPU"), launch_.first_gpu.value_or(0), cuda.gpus));
  }
  // A launcher may show each process only its own GPUs. If not, and they are too few, two ranks get
  // the same one, and the UUIDs give that away.
  const auto before = static_cast<int>(std::count(hosts_.begin(), first_rank, *first_rank));
  first_gpu_ = launch_.first_gpu.value_or(before / gpus_ % (cuda.gpus / gpus_) * gpus_);
}

std::unique_ptr<Device> ProcessContext::open_device(int rank) const {
  if (launch_.device == DeviceKind::kCpu) return open_host_device();
  return open_cuda_device(first_gpu_ + rank % launch_.ranks_per_process % gpus_);
}

}  // namespace collbench
