#include <fmt/format.h>

#include "base/machine.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands/commands.h"
#include "kernels/cuda/cuda_device.h"
#include "kernels/host/isa.h"
#include "transports/launch/launch.h"
#include "transports/mpi/mpi_transport.h"
#include "transports/nccl/nccl_transport.h"
#include "verify/watch/exit_guard.h"

namespace collbench {
namespace {

void show(std::string_view label, std::string_view text) { fmt::print("  {:<9}{}\n", label, text); }

/// What `describe` says, or why it could not.
template <typename Describe>
std::string attempt(Describe describe) {
  try {
    return describe();
  } catch (const std::exception& error) {
    return fmt::format("unavailable: {}", error.what());
  }
}

void show_devices(const CudaStatus& cuda) {
  fmt::print("devices\n");
  show("cpu", fmt::format("{}, CPUs {}, {} kernels, {} available", cpu_name(), cpu_binding(),
                          name_of(best_isa()), readable_bytes(available_memory())));
  const std::string runtime =
      cuda.runtime_version.empty() ? "" : " (built with CUDA " + cuda.runtime_version + ")";
  show("cuda", cuda.gpus == 0 ? fmt::format("unavailable: {}{}", cuda.problem, runtime)
                              : fmt::format("driver for CUDA {}{}", cuda.driver_version, runtime));
  for (int gpu = 0; gpu < cuda.gpus; ++gpu) {
    show(fmt::format("gpu {}", gpu), attempt([&] {
           const DeviceInfo info = open_cuda_device(gpu)->info();
           return fmt::format("{}, sm_{}, {}, {}", info.name, info.compute_capability,
                              info.pci_address, info.uuid);
         }));
  }
}

void show_transports(const CudaStatus& cuda, const std::string& nccl_library) {
  fmt::print("transports\n");
  show("local", "threads of one process");
  const std::string mpi = mpi_library().version;
  show("mpi", mpi.empty() ? "unavailable: this collbench was built without MPI" : mpi);
  show("nccl", attempt([&] {
         const TransportInfo nccl = open_nccl_transport(nccl_library)->info();
         return fmt::format("{}{} at {}",
                            cuda.gpus == 0 ? "unavailable: no usable GPU; found " : "",
                            nccl.version, nccl.library);
       }));
  show("auto", attempt([] {
         const Launch launch = plan_launch({}, find_launcher());
         return fmt::format("{}, {}", name_of(launch.transport), counted(launch.ranks(), "rank"));
       }));
}

}  // namespace

int info_command(const Words& arguments) {
  std::string nccl_library;
  parse_command_line(
      {"Usage: collbench info [OPTIONS]\n\nShows what can run here, and why anything cannot.\n",
       {{"Options", {{"--nccl-lib", "PATH", "The NCCL to load", last([&](auto text) {
                        nccl_library = text;
                      })}}}}},
      {arguments.begin() + 1, arguments.end()});
  const ExitGuard guard;
  const CudaStatus cuda = cuda_status();
  fmt::print("collbench {} on {}\n", collbench_version(), host_name());
  show_transports(cuda, nccl_library);
  show_devices(cuda);
  const auto settings = library_settings();
  if (!settings.empty()) fmt::print("settings\n");
  for (const auto& [name, value] : settings) fmt::print("  {}={}\n", name, value);
  return 0;
}

}  // namespace collbench
