#include <fmt/format.h>

#include <filesystem>

#include "cli/commands/commands.h"
#include "cli/nccl_tests/flags.h"

namespace collbench {
namespace {

constexpr int kBadUsage = 6;

void set_launch(const PerfRun& run, LaunchOptions& launch) {
  launch.transport = parse_transport(environment().transport.value_or("nccl"));
  const int ranks = run.threads * run.gpus;
  if (launch.transport == nullptr)
    throw UsageError("COLLBENCH_TRANSPORT must name a transport, not auto");
  launch.imitates_nccl_tests = true;
  if (launch.transport->ranks == TransportDescriptor::Ranks::kThreadPerGpu) {
    launch.gpus = ranks;
    return;
  }
  launch.device = DeviceKind::kCpu;
  launch.first_gpu.reset();
  if (ranks > 1 || find_launcher().kind == Launcher::Kind::kNone) launch.ranks = ranks;
}

void set_calls(const PerfRun& run, Settings& settings) {
  settings.batch_calls = std::uint64_t{1} * run.iters * run.aggregated;
  settings.iters = settings.batch_calls * std::max(run.graph_launches, 1);
  if (settings.iters > kMostCalls)
    throw UsageError("-n, -m and -G come to over {} calls", kMostCalls);
  // nccl-tests makes one untimed call at each size, whatever -w says.
  settings.warmup = std::max(run.warmup, 1);
  // Each call has buffers of its own, which limits how many are queued before a wait.
  settings.batch_calls = std::min<std::uint64_t>(settings.batch_calls, 4096);
  settings.gpu_batch_bytes = std::uint64_t{1} << 30;
  settings.skips_what_does_not_fit = true;
  if (run.blocking != 0) settings.timing = Timing::kIsolated;
}

/// nccl-tests never replaces a file.
std::string free_name(const std::string& path) {
  std::string name = path;
  for (int tried = 0; std::filesystem::exists(name); ++tried)
    name = fmt::format("{}.{}", path, tried);
  return name;
}

int perf_code(ExitStatus status) {
  const int code = status.code;
  const int failure_code = status.source == FailureSource::kDevice      ? 2
                           : status.source == FailureSource::kTransport ? 3
                                                                        : 1;
  if (code == exit_code(Verdict::kWrong) || code == exit_code(Verdict::kSlow)) return 7;
  if (code == exit_code(Verdict::kInconclusive)) return PerfRefusal::kNotImplemented;
  return code == exit_code(Verdict::kError) ? failure_code
         : code == kUsageExitCode           ? kBadUsage
                                            : code;
}

int run_perf(const Words& arguments) {
  RunOptions options;
  PerfFlags flags = parse_perf_flags({arguments.begin() + 1, arguments.end()}, options);
  const PerfRun& run = flags.run;
  set_launch(run, options.launch);
  set_calls(run, options.settings);
  const TransportDescriptor& transport = *options.launch.transport;
  if (transport.ranks == TransportDescriptor::Ranks::kProcesses)
    flags.run.threads = flags.run.gpus = 1;
  // A process that only starts a launcher must leave the name free for rank 0.
  const bool supervises =
      transport.bootstrap != nullptr && find_launcher().kind == Launcher::Kind::kNone;
  const OutputFormat json{"output_file", "", [&] { return nccl_tests_json_writer(run); }};
  if (!flags.json_path.empty() && !supervises)
    options.outputs.push_back({json, free_name(flags.json_path)});
  const auto plan = [&](std::span<const std::string> hosts) {
    return perf_cases(flags, static_cast<int>(hosts.size()), run.threads * run.gpus);
  };
  return run_job({.plan = plan, .least_mean_busbw = flags.least_busbw}, options, arguments,
                 {.view = [&] { return nccl_tests_view(run); },
                  .translate_code = perf_code,
                  .note_failure = [&](FailureSource source) { *run.failure = source; },
                  // Scripts look for NCCL's own lines there.
                  .shares_standard_output = true});
}

}  // namespace

int nccl_tests_command(const Words& arguments) try {
  return run_perf(arguments);
} catch (const PerfRefusal& refusal) {
  return refuse(refusal, {.translate_code = [&](ExitStatus /*status*/) { return refusal.code(); }});
} catch (const std::exception& error) {
  return refuse(error, {.translate_code = perf_code});
}

}  // namespace collbench
