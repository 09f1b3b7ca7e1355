#pragma once

#include <optional>

#include "transports/descriptor.h"
#include "transports/launch/launcher.h"

namespace collbench {

struct LaunchOptions {
  const TransportDescriptor* transport = nullptr;  ///< Null for `auto`.
  std::optional<DeviceKind> device = {};
  std::optional<int> ranks = {};
  std::optional<int> gpus = {};
  bool share_gpu = false;
  TransportOptions transport_options = {};
  bool imitates_nccl_tests = false;
  std::optional<int> first_gpu = {};
  std::optional<int> implied_ranks = {};  ///< By other options. It only replaces the default.
  bool vouches_for_hosts = false;  ///< And so for their GPUs, unless `device` says otherwise.
  bool forces_algorithms = false;
};

/// Which ranks there are, and where.
struct Launch {
  const TransportDescriptor* transport = nullptr;
  DeviceKind device = DeviceKind::kCpu;
  Launcher launcher = {};
  int processes = 1;
  int ranks_per_process = 1;
  bool share_gpu = false;
  TransportOptions transport_options = {};
  bool imitates_nccl_tests = false;
  std::optional<int> first_gpu = {};
  int gpus_in_use = 0;                   ///< By ranks that are threads, which take them in turn.
  bool counts_idle_gpus = false;         ///< Even in a run on the CPU.
  const Bootstrap* bootstrap = nullptr;  ///< Through which the processes meet, if any.

  int ranks() const { return processes * ranks_per_process; }
};

/// The rule for `auto`.
const TransportDescriptor* default_transport(bool uses_gpus, const Launcher& launcher);

/// What several processes of this launcher meet through, whatever their transport; null if none.
const Bootstrap* bootstrap_for(const Launcher& launcher);

/// Settles `auto` and the defaults, and starts nothing. Throws UsageError.
Launch plan_launch(const LaunchOptions& options, const Launcher& launcher);

}  // namespace collbench
