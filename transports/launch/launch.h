#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/device.h"
#include "transports/launch/environment.h"
#include "transports/nccl/tuning.h"

namespace collbench {

enum class TransportKind : std::uint8_t { kAuto, kLocal, kMpi, kNccl };

std::string_view name_of(TransportKind kind);
TransportKind parse_transport(std::string_view word);

struct LaunchOptions {
  TransportKind transport = TransportKind::kAuto;
  std::optional<DeviceKind> device = {};
  std::optional<int> ranks = {};
  std::optional<int> gpus = {};
  bool share_gpu = false;
  std::string nccl_library = {};
  Tuning tuning = {};
  std::optional<int> first_gpu = {};
  std::optional<int> implied_ranks = {};  ///< By other options. It only replaces the default.
  bool vouches_for_hosts = false;  ///< And so for their GPUs, unless `device` says otherwise.
};

/// Which ranks there are, and where.
struct Launch {
  TransportKind transport = TransportKind::kLocal;
  DeviceKind device = DeviceKind::kCpu;
  Launcher launcher = {};
  int processes = 1;
  int ranks_per_process = 1;
  bool share_gpu = false;
  std::string nccl_library = {};
  Tuning tuning = {};
  std::optional<int> first_gpu = {};
  int gpus_in_use = 0;  ///< By logical ranks of the local transport, which take them in turn.
  bool counts_idle_gpus = false;  ///< Even in a run on the CPU.

  int ranks() const { return processes * ranks_per_process; }
  bool uses_mpi() const {
    return transport == TransportKind::kMpi ||
           (launcher.kind == Launcher::Kind::kMpi && processes > 1);
  }
};

/// Settles `auto` and the defaults, and starts nothing. Throws UsageError.
Launch plan_launch(const LaunchOptions& options, const Launcher& launcher);

/// Throws with the reason if this process cannot use the launch's transport.
void require_transport(const Launch& launch);

}  // namespace collbench
