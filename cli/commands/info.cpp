#include <fmt/format.h>

#include "base/machine.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands/commands.h"
#include "cli/options/run_options.h"
#include "kernels/cuda/cuda_device.h"
#include "kernels/host/isa.h"
#include "transports/launch/launch.h"
#include "transports/launch/library_settings.h"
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

void show_transports(const TransportOptions& options) {
  fmt::print("transports\n");
  for (const TransportDescriptor* transport : transports())
    show(transport->name, attempt([&] { return transport->describe(options); }));
  show("auto", attempt([] {
         const Launch launch = plan_launch({}, find_launcher());
         return fmt::format("{}, {}", name_of(launch.transport), counted(launch.ranks(), "rank"));
       }));
}

}  // namespace

int info_command(const Words& arguments) {
  constexpr const char* kHelp = R"(Usage: collbench info [OPTIONS]

Shows which transports and devices can run here, with their versions, and why any cannot.

Examples:
  collbench info
  collbench info --nccl-lib ~/venv
)";
  TransportOptions options;
  OptionGroup libraries{"Options", {}};
  for (const TransportDescriptor* transport : transports()) {
    for (const TransportOption& option : transport->options) {
      if (option.choices.empty()) libraries.options.push_back(transport_option(option, options));
    }
  }
  parse_command_line({kHelp, {libraries}}, arguments);
  const ExitGuard guard;
  const CudaStatus cuda = cuda_status();
  fmt::print("collbench {} on {}\n", collbench_version(), host_name());
  show_transports(options);
  show_devices(cuda);
  const auto settings = library_settings();
  if (!settings.empty()) fmt::print("settings\n");
  for (const auto& [name, value] : settings) fmt::print("  {}={}\n", name, value);
  return 0;
}

}  // namespace collbench
