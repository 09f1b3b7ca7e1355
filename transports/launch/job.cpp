#include "transports/launch/job.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/base/text.h"
#include "kernels/cuda/cuda_device.h"
#include "kernels/host/host_device.h"
#include "kernels/host/machine.h"
#include "transports/local/local_transport.h"
#include "transports/mpi/mpi_transport.h"
#include "transports/nccl/nccl_transport.h"

namespace collbench {

std::vector<std::string> gather_hosts(const Launch& launch, Control& processes) {
  std::vector<std::string> hosts;
  for (const std::string& host : decide(processes, host_name(), std::identity{})) {
    hosts.insert(hosts.end(), launch.ranks_per_process, host);
  }
  return hosts;
}

Job::Job(Launch launch, Control& processes, std::vector<std::string> hosts)
    : launch_(std::move(launch)), processes_(processes), hosts_(std::move(hosts)) {
  switch (launch_.transport) {
    case TransportKind::kAuto:
    case TransportKind::kLocal:
      transport_ = open_local_transport(launch_.ranks());
      return;
    case TransportKind::kMpi:
      transport_ = open_mpi_transport();
      return;
    case TransportKind::kNccl:
      open_gpus();
  }
}

void Job::open_gpus() {
  const CudaStatus cuda = cuda_status();
  if (cuda.gpus == 0) {
    throw std::runtime_error(fmt::format(
        "the nccl transport has no usable GPU: {}; for the CPU, pass --device cpu", cuda.problem));
  }
  const int own = launch_.ranks_per_process;
  const auto first_rank = hosts_.begin() + std::ptrdiff_t{processes_.index()} * own;
  const auto before = static_cast<int>(std::count(hosts_.begin(), first_rank, *first_rank));
  const auto on_host = std::ranges::count(hosts_, *first_rank);
  if (launch_.share_gpu) {
    first_gpu_ = before % cuda.gpus;
    allow_gpu_sharing(processes_.index(), on_host == launch_.ranks());
  } else if (own <= cuda.gpus) {
    // A launcher may show each process only its own GPUs. If not, two ranks get the same one, and
    // the UUIDs give that away.
    first_gpu_ = before / own % (cuda.gpus / own) * own;
  } else {
    throw std::runtime_error(
        fmt::format("a process on {} has {} but {} visible; use fewer ranks, or --share-gpu to "
                    "check results only",
                    *first_rank, counted(own, "rank"), counted(cuda.gpus, "GPU")));
  }
  transport_ = open_nccl_transport(launch_.nccl_library);
}

std::unique_ptr<Device> Job::open_device(int rank) const {
  if (launch_.device == DeviceKind::kCpu) return open_host_device();
  return open_cuda_device(first_gpu_ + rank % launch_.ranks_per_process);
}

}  // namespace collbench
