#include "transports/launch/launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/machine.h"
#include "base/names.h"
#include "base/resources.h"
#include "base/text.h"
#include "kernels/cuda/cuda_device.h"
#include "transports/local/local_transport.h"
#include "transports/mpi/mpi_transport.h"

namespace collbench {
namespace {

constexpr auto kTransportSpellings =
    std::to_array<Spelling>({{"auto"}, {"local"}, {"mpi"}, {"nccl"}});

/// Processes that collbench itself may start on one host.
constexpr int kMostProcesses = 512;

bool needs_nccl(const LaunchOptions& options) {
  return !options.nccl_library.empty() || options.tuning.is_asked_for();
}

bool asks_for_gpus(const LaunchOptions& options) {
  return options.gpus || options.share_gpu || options.first_gpu || needs_nccl(options) ||
         options.device == DeviceKind::kCuda;
}

TransportKind choose_transport(const LaunchOptions& options, const Launcher& launcher) {
  if (options.transport != TransportKind::kAuto) return options.transport;
  // A GPU that is present but unusable must become an error, so the bus is asked as well as CUDA.
  if (options.device != DeviceKind::kCpu &&
      (asks_for_gpus(options) || has_nvidia_gpu() || cuda_status().gpus > 0)) {
    return TransportKind::kNccl;
  }
  return launcher.can_start_mpi() ? TransportKind::kMpi : TransportKind::kLocal;
}

void refuse_conflicts(const LaunchOptions& options, const Launch& launch) {
  const std::string_view transport = name_of(launch.transport);
  if (launch.transport != TransportKind::kNccl && needs_nccl(options))
    throw UsageError(fmt::format(
        "--nccl-lib, --register, --init and --cta-policy need the nccl transport, not {}",
        transport));
  if (launch.device == DeviceKind::kCpu && asks_for_gpus(options))
    throw UsageError(fmt::format(
        "--gpus, --first-gpu and --share-gpu need --device cuda on the {} transport", transport));
  if (launch.transport == TransportKind::kMpi && options.gpus.value_or(1) > 1)
    throw UsageError("an MPI process is one rank, so --gpus must be 1");
  if (launch.device == DeviceKind::kCuda && options.device == DeviceKind::kCpu) {
    throw UsageError("the nccl transport needs --device cuda");
  }
  if (options.share_gpu && options.gpus.value_or(1) > 1) {
    throw UsageError("--share-gpu runs one rank in each process, so --gpus must be 1");
  }
  if (launch.launcher.kind >= Launcher::Kind::kTorchrun &&
      launch.transport == TransportKind::kLocal) {
    throw UsageError(fmt::format(
        "{} says that this is one of {} processes, and only the nccl transport can join those; "
        "on the CPU use mpirun or srun, or unset WORLD_SIZE and use --ranks",
        launch.launcher.name, launch.launcher.processes));
  }
  if (launch.transport == TransportKind::kLocal && launch.launcher.processes > 1) {
    throw UsageError(fmt::format(
        "the local transport is one process, but {} started {}; drop the launcher and use --ranks",
        launch.launcher.name, launch.launcher.processes));
  }
}

/// With no launcher, the ranks are threads or processes that collbench starts.
void place_own_ranks(const LaunchOptions& options, Launch& launch) {
  int ranks = std::clamp(usable_cpus(), 2, 8);
  if (launch.device == DeviceKind::kCuda) {
    ranks = options.share_gpu ? 2
                              : std::max(cuda_status().gpus - options.first_gpu.value_or(0),
                                         launch.transport == TransportKind::kLocal ? 2 : 1);
  }
  if (options.gpus && !options.share_gpu && launch.transport != TransportKind::kMpi) {
    ranks = *options.gpus;
  } else {
    ranks = options.ranks.value_or(options.implied_ranks.value_or(ranks));
  }
  const bool as_processes = launch.transport == TransportKind::kMpi ||
                            (options.share_gpu && launch.transport == TransportKind::kNccl);
  if (const int most = as_processes ? kMostProcesses : kMostLocalRanks; ranks > most) {
    throw UsageError(fmt::format("collbench starts at most {} {} ranks itself, not {}", most,
                                 name_of(launch.transport), ranks));
  }
  (as_processes ? launch.processes : launch.ranks_per_process) = ranks;
  if (launch.transport == TransportKind::kLocal && launch.device == DeviceKind::kCuda) {
    launch.gpus_in_use =
        options.share_gpu
            ? 1
            : std::clamp(cuda_status().gpus - options.first_gpu.value_or(0), 1, ranks);
    launch.share_gpu = ranks > launch.gpus_in_use;
  }
}

}  // namespace

std::string_view name_of(TransportKind kind) { return name_in(kTransportSpellings, kind); }

TransportKind parse_transport(std::string_view word) {
  return parse_name<TransportKind>(kTransportSpellings, word, "transport");
}

Launch plan_launch(const LaunchOptions& options, const Launcher& launcher) {
  Launch launch{.transport = choose_transport(options, launcher),
                .launcher = launcher,
                .share_gpu = options.share_gpu,
                .nccl_library = options.nccl_library,
                .tuning = options.tuning,
                .first_gpu = options.first_gpu,
                .counts_idle_gpus = options.vouches_for_hosts && !options.device};
  if (launch.transport == TransportKind::kNccl || options.device == DeviceKind::kCuda)
    launch.device = DeviceKind::kCuda;
  refuse_conflicts(options, launch);
  if (launch.transport == TransportKind::kLocal) launch.launcher = {};
  if (launch.launcher.kind == Launcher::Kind::kNone) {
    place_own_ranks(options, launch);
  } else {
    launch.processes = launcher.processes;
    launch.ranks_per_process = options.gpus.value_or(1);
  }
  if (options.ranks && *options.ranks != launch.ranks()) {
    throw UsageError(fmt::format("--ranks is {}, but the run has {}: {} in each of {} process{}",
                                 *options.ranks, launch.ranks(), launch.ranks_per_process,
                                 launch.processes, launch.processes == 1 ? "" : "es"));
  }
  return launch;
}

void require_transport(const Launch& launch) {
  if (launch.uses_mpi() && mpi_library().version.empty()) {
    throw std::runtime_error("this run needs MPI, but this collbench was built without it");
  }
}

}  // namespace collbench
