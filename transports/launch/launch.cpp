#include "transports/launch/launch.h"

#include <algorithm>

#include "base/errors.h"
#include "base/machine.h"
#include "base/resources.h"
#include "base/text.h"
#include "kernels/cuda/cuda_device.h"

namespace collbench {
namespace {

using Ranks = TransportDescriptor::Ranks;

// What collbench itself may start on one host.
constexpr int kMostRankProcesses = 512;
constexpr int kMostRankThreads = 16384;

bool asks_for_gpus(const LaunchOptions& options) {
  return options.gpus || options.share_gpu || options.first_gpu ||
         options.device == DeviceKind::kCuda;
}

bool names_bootstrap(std::string_view option) {
  const Bootstrap* const bootstrap = find_transport_option(option).first->bootstrap;
  return bootstrap != nullptr && bootstrap->library_option == option;
}

const TransportDescriptor* choose_transport(const LaunchOptions& options,
                                            const Launcher& launcher) {
  if (options.transport != nullptr) return options.transport;
  for (const auto& [name, value] : options.transport_options) {
    if (!names_bootstrap(name)) return find_transport_option(name).first;
  }
  const bool may_choose_mpi = (options.forces_algorithms || !options.transport_options.empty()) &&
                              launcher.kind == Launcher::Kind::kNone;
  // A GPU that is present but unusable must become an error, so the bus is asked as well as CUDA.
  return default_transport(
      options.device != DeviceKind::kCpu &&
          (asks_for_gpus(options) || has_nvidia_gpu() || cuda_status().gpus > 0),
      may_choose_mpi ? Launcher{Launcher::Kind::kMpi} : launcher);
}

void refuse_conflicts(const LaunchOptions& options, const Launch& launch) {
  const TransportDescriptor& transport = *launch.transport;
  const Launcher& launcher = launch.launcher;
  // A command that names its transport works unchanged under another launcher, or under none.
  const bool may_meet_through_bootstrap =
      transport.ranks != Ranks::kThreads &&
      (launcher.kind == Launcher::Kind::kMpi || options.transport != nullptr);
  for (const auto& [name, value] : options.transport_options) {
    if (may_meet_through_bootstrap && names_bootstrap(name)) continue;
    if (const auto* const owner = find_transport_option(name).first; owner != &transport)
      throw UsageError("--{} needs the {} transport, not {}", name, owner->name, transport.name);
  }
  if (options.forces_algorithms && transport.algorithms == nullptr)
    throw UsageError("the {} transport has no algorithms to force or tune", transport.name);
  if (std::ranges::count(transport.devices, launch.device) == 0)
    throw UsageError("the {} transport needs --device {}", transport.name,
                     name_of(transport.devices.front()));
  if (launch.device == DeviceKind::kCpu && asks_for_gpus(options))
    throw UsageError("--gpus, --first-gpu and --share-gpu need --device cuda on the {} transport",
                     transport.name);
  if (transport.ranks == Ranks::kProcesses && options.gpus.value_or(1) > 1)
    throw UsageError("a process of the {} transport is one rank, so --gpus must be 1",
                     transport.name);
  if (options.share_gpu && options.gpus.value_or(1) > 1)
    throw UsageError("--share-gpu runs one rank in each process, so --gpus must be 1");
  if (transport.ranks != Ranks::kThreads || launcher.processes == 1) return;
  if (launcher.sets_world_size()) {
    throw UsageError(
        "{} says that this is one of {} processes, and the {} transport cannot join those; "
        "leave out --transport, or unset WORLD_SIZE and use --ranks",
        launcher.name, launcher.processes, transport.name);
  }
  throw UsageError(
      "the {} transport is one process, but {} started {}; drop the launcher and use --ranks",
      transport.name, launcher.name, launcher.processes);
}

/// With no launcher, the ranks are threads or processes that collbench starts.
void place_own_ranks(const LaunchOptions& options, Launch& launch) {
  const Ranks kind = launch.transport->ranks;
  int ranks = std::clamp(usable_cpus(), 2, 8);
  if (launch.device == DeviceKind::kCuda) {
    ranks = options.share_gpu ? 2
                              : std::max(cuda_status().gpus - options.first_gpu.value_or(0),
                                         kind == Ranks::kThreads ? 2 : 1);
  }
  if (options.gpus && !options.share_gpu && kind != Ranks::kProcesses) {
    ranks = *options.gpus;
  } else {
    ranks = options.ranks.value_or(options.implied_ranks.value_or(ranks));
  }
  const bool as_processes =
      kind == Ranks::kProcesses || (options.share_gpu && kind == Ranks::kThreadPerGpu);
  if (const int most = as_processes ? kMostRankProcesses : kMostRankThreads; ranks > most) {
    throw UsageError("collbench starts at most {} {} ranks itself, not {}", most,
                     name_of(launch.transport), ranks);
  }
  (as_processes ? launch.processes : launch.ranks_per_process) = ranks;
  if (kind == Ranks::kThreads && launch.device == DeviceKind::kCuda) {
    launch.gpus_in_use =
        options.share_gpu
            ? 1
            : std::clamp(cuda_status().gpus - options.first_gpu.value_or(0), 1, ranks);
    launch.share_gpu = ranks > launch.gpus_in_use;
  }
}

}  // namespace

const TransportDescriptor* default_transport(bool uses_gpus, const Launcher& launcher) {
  if (uses_gpus) return parse_transport("nccl");
  if (launcher.can_start_mpi()) return parse_transport("mpi");
  return parse_transport(launcher.sets_world_size() ? "gloo" : "local");
}

const Bootstrap* bootstrap_for(const Launcher& launcher) {
  const bool needs_one = launcher.kind == Launcher::Kind::kMpi && launcher.processes > 1;
  return needs_one ? default_transport(false, launcher)->bootstrap : nullptr;
}

Launch plan_launch(const LaunchOptions& options, const Launcher& launcher) {
  const TransportDescriptor* const transport = choose_transport(options, launcher);
  Launch launch{.transport = transport,
                .device = options.device.value_or(transport->devices.front()),
                .launcher = launcher,
                .share_gpu = options.share_gpu,
                .transport_options = options.transport_options,
                .imitates_nccl_tests = options.imitates_nccl_tests,
                .first_gpu = options.first_gpu,
                .counts_idle_gpus = options.vouches_for_hosts && !options.device,
                .bootstrap = transport->bootstrap != nullptr ? transport->bootstrap
                                                             : bootstrap_for(launcher)};
  refuse_conflicts(options, launch);
  if (transport->ranks == Ranks::kThreads) launch.launcher = {};
  if (launch.launcher.kind == Launcher::Kind::kNone) {
    place_own_ranks(options, launch);
  } else {
    launch.processes = launcher.processes;
    launch.ranks_per_process = options.gpus.value_or(1);
  }
  if (options.ranks && *options.ranks != launch.ranks()) {
    throw UsageError("--ranks is {}, but the run has {}: {} in each of {} process{}",
                     *options.ranks, launch.ranks(), launch.ranks_per_process, launch.processes,
                     launch.processes == 1 ? "" : "es");
  }
  return launch;
}

}  // namespace collbench
