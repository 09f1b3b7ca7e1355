#include "cli/drive.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/joined_run.h"
#include "cli/planning.h"
#include "kernels/base/errors.h"
#include "kernels/base/text.h"
#include "kernels/host/machine.h"
#include "transports/launch/processes.h"
#include "transports/mpi/mpi_transport.h"
#include "verify/run/setup.h"

namespace collbench {
namespace {

using FileTime = std::filesystem::file_time_type;

Setup setup_for(const Request& request, const Launch& launch, Words command) {
  command.insert(command.begin(), "collbench");
  Setup setup = initial_setup(launch, request.options.settings, std::move(command));
  setup.purpose = request.purpose;
  setup.least_mean_busbw = request.least_mean_busbw;
  if (request.options.injection) setup.injection = request.options.injection->text();
  return setup;
}

/// For a run that has no recorder. It leaves alone any file that was written after `start`.
void replace_older_reports(const Request& request, const Setup& setup, FileTime start,
                           const Interruption& trouble) {
  for (const auto& [format, path] : request.options.outputs) {
    try {
      const OutputFile file(path);
      std::error_code missing;
      if (file.is_stream() || (last_write_time(file.path(), missing) > start && !missing)) continue;
      Report report{.setup = setup};
      conclude(report, trouble);
      file.write(format.writer()(report));
    } catch (const std::runtime_error& error) {
      fmt::print(stderr, "collbench: {}\n", error.what());
    }
  }
}

/// Counting GPUs calls the driver, which hangs if it is wedged.
Launch plan_launch_in_time(const Request& request, const Words& arguments,
                           const std::function<int(int)>& translate) {
  Launcher launcher;
  const auto timeout =
      std::max<std::chrono::nanoseconds>(request.options.settings.timeout, std::chrono::seconds(1));
  const auto report = [&](const Launch& launch, const Interruption& trouble) {
    if (launcher.process == 0)
      replace_older_reports(request, setup_for(request, launch, arguments), FileTime::max(),
                            trouble);
  };
  bool is_launched = true;
  try {
    launcher = find_launcher();
    is_launched = launcher.kind != Launcher::Kind::kNone;
    const Alarm alarm(timeout, [&]() -> bool {
      const std::string reason =
          fmt::format("the GPU driver on {} gave no answer for {}, during start-up", host_name(),
                      readable_time(timeout));
      fmt::print(stderr, "collbench: {}\n", reason);
      report({.transport = TransportKind::kNccl, .device = DeviceKind::kCuda, .launcher = launcher},
             {Verdict::kTimeout, reason, 0, {{Suspect::Kind::kHost, {0}, {host_name()}, reason}}});
      _exit(translate(exit_code(Verdict::kTimeout)));
    });
    return plan_launch(request.options.launch, launcher);
  } catch (const UsageError& error) {
    // A command that was right yesterday may meet a wrong launch today.
    if (is_launched)
      report({.transport = request.options.launch.transport,
              .launcher = launcher,
              .processes = launcher.processes},
             {Verdict::kError, error.what()});
    throw;
  }
}

int drive_untranslated(const Request& request, const Words& arguments,
                       const std::function<int(int)>& translate) {
  const FileTime start = FileTime::clock::now();
  const RunOptions& options = request.options;
  const Launch launch = plan_launch_in_time(request, arguments, translate);
  if (launch.share_gpu && (!options.limits.empty() || request.least_mean_busbw))
    throw UsageError(
        "ranks that share a GPU have no meaningful times, so they take no limit on speed");
  const bool starts_ranks = launch.launcher.kind == Launcher::Kind::kNone;
  if (starts_ranks) {
    const std::vector<Case> cases = plan_cases(request, Words(launch.ranks(), host_name()));
    if (options.list) return list_cases(cases);
  }
  const Setup setup = setup_for(request, launch, arguments);
  std::optional<Recorder> own_recorder;
  if (launch.launcher.process == 0 && !options.list)
    own_recorder.emplace(setup, options.outputs, request.view());
  Recorder* const recorder = own_recorder ? &*own_recorder : nullptr;
  try {
    if (recorder != nullptr) recorder->claim();
    require_transport(launch);
    if (starts_ranks && launch.transport == TransportKind::kMpi) {
      const int code = run_under_mpirun(launch.processes, arguments);
      if (code == kUsageExitCode) own_recorder->withdraw();
      return code;
    }
  } catch (const std::exception& error) {
    if (recorder == nullptr) return complain(error.what(), false, false);
    return recorder->finish(Interruption{Verdict::kError, error.what()});
  }
  Children children;
  Watchdog watchdog(launch, {options.settings.timeout, request.cutoff, recorder,
                             [&](const Interruption& trouble) {
                               replace_older_reports(request, setup, start, trouble);
                             },
                             translate});
  return watchdog.conclude(
      join_and_run({request, arguments, launch, setup, recorder, watchdog, children}));
}

}  // namespace

int drive(const Request& request, const Words& arguments) {
  // The collbench that started mpirun needs the real code, and translates it itself.
  const std::function<int(int)> translate =
      variable(kSupervisedVariable) ? std::identity{} : request.translate_code;
  return translate(drive_untranslated(request, arguments, translate));
}

int refuse(const std::exception& error) {
  const bool usage = dynamic_cast<const UsageError*>(&error) != nullptr;
  Launcher launcher;
  try {
    launcher = find_launcher();
  } catch (const UsageError&) {
    return complain(error.what(), usage, true);
  }
  if (launcher.kind != Launcher::Kind::kMpi || launcher.processes == 1 ||
      mpi_library().version.empty()) {
    return complain(error.what(), usage,
                    launcher.process == 0 || launcher.kind == Launcher::Kind::kPlain);
  }
  Watchdog watchdog(
      {.transport = TransportKind::kMpi, .launcher = launcher, .processes = launcher.processes},
      {Settings{}.timeout});
  const std::unique_ptr<Control> processes = start_mpi(false);
  try {
    all_or_none(*processes, [&] {
      if (usage) throw UsageError(error.what());
      throw std::runtime_error(error.what());
    });
  } catch (const SharedError& shared) {
    return complain(shared.what(), shared.is_usage(), processes->index() == 0);
  }
  return complain(error.what(), usage, true);
}

}  // namespace collbench
