#include <fmt/format.h>

#include "base/errors.h"
#include "base/quantities.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/options/named_files.h"
#include "kernels/bench/benchmarks.h"
#include "kernels/bench/cross_check.h"
#include "kernels/cuda/cuda_device.h"
#include "kernels/host/host_device.h"
#include "reports/records/outcome.h"
#include "transports/launch/launch.h"
#include "verify/watch/exit_guard.h"

namespace collbench {
namespace {

std::unique_ptr<Device> open_device(DeviceKind kind) {
  if (kind == DeviceKind::kCpu) return open_host_device();
  if (const CudaStatus cuda = cuda_status(); cuda.gpus == 0)
    throw std::runtime_error("there is no usable GPU: " + cuda.problem);
  return open_cuda_device(0);
}

int compare(Device& device) {
  const CrossCheck check = cross_check_kernels(device);
  for (const std::string& failure : check.failures) fmt::print("{}\n", failure);
  fmt::print("{}: {} of {} comparisons differ on {}\n", check.failures.empty() ? "PASS" : "WRONG",
             check.failures.size(), check.comparisons, device.info().name);
  return exit_code(check.failures.empty() ? Verdict::kPass : Verdict::kWrong);
}

}  // namespace

int kernels_command(const Words& arguments) {
  constexpr const char* kHelp = R"(Usage: collbench kernels [OPTIONS] [--benchmark_*]

Measures the fill, check and reduce kernels with Google Benchmark. The vs_copy column is a
kernel's bytes a second over those of memcpy, or of a device-to-device copy.

Examples:
  collbench kernels --benchmark_filter='copy|float32/sum'
  collbench kernels --device cuda --compare
)";
  Words own;
  Words benchmark_flags;
  for (const std::string& word : arguments)
    (word.starts_with("--benchmark_") ? benchmark_flags : own).push_back(word);
  NamedFiles files;
  for (const std::string_view flag : benchmark_flags) {
    if (flag.starts_with("--benchmark_out="))
      files.add_output("--benchmark_out", flag.substr(flag.find('=') + 1));
  }
  files.refuse_overlap();
  LaunchOptions launch;
  std::uint64_t bytes = std::uint64_t{256} << 20;
  bool compares = false;
  parse_command_line(
      {kHelp,
       {{"Options",
         {{"--device", "NAME", "cpu or cuda (default: cuda where there are GPUs)",
           last([&](auto text) { launch.device = parse_value<DeviceKind>(text); })},
          {"--size", "BYTES", "Of each buffer (default 256M)",
           last([&](auto text) { bytes = parse_size(text, "--size"); })},
          {"--compare", "", "Instead, compare the kernels' results with plain host code",
           set(compares)}}}}},
      own);
  const ExitGuard guard;
  const DeviceKind kind = plan_launch(launch, {}).device;
  const std::unique_ptr<Device> device = open_device(kind);
  if (compares) return compare(*device);
  if (bytes < 8 || 3 * bytes > device->available_bytes()) {
    throw UsageError("--size must be from 8 B to {}, a third of the available memory",
                     readable_bytes(device->available_bytes() / 3));
  }
  run_kernel_benchmarks(*device, kind, bytes, benchmark_flags);
  return 0;
}

}  // namespace collbench
