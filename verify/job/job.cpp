#include "verify/job/job.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/errors.h"
#include "base/machine.h"
#include "base/standard_output.h"
#include "base/text.h"
#include "transports/launch/processes.h"
#include "transports/launch/unjoined_job.h"
#include "transports/mpi/mpi_transport.h"
#include "verify/job/joined_run.h"
#include "verify/job/planning.h"
#include "verify/job/supervised_run.h"
#include "verify/run/setup.h"

namespace collbench {
namespace {

using FileTime = std::filesystem::file_time_type;

Setup setup_for(const Request& request, const Launch& launch, Words command) {
  command.insert(command.begin(), "collbench");
  Setup setup = initial_setup(launch, request.options.settings, std::move(command));
  setup.purpose = request.purpose;
  setup.demands = request.demands;
  setup.warnings = unjoined_job_warnings(request.options.launch, launch);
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

/// Counting GPUs starts the driver, which may be slow or wedged, before there is a watchdog.
Launch plan_launch_in_time(const Request& request, const Words& arguments) {
  Launcher launcher;
  const Settings& settings = request.options.settings;
  const auto report = [&](const Launch& launch, const Interruption& trouble) {
    if (launcher.process == 0)
      replace_older_reports(request, setup_for(request, launch, arguments), FileTime::max(),
                            trouble);
  };
  const auto give_up = [&](const std::string& reason) -> bool {
    fmt::print(stderr, "collbench: {}\n", reason);
    report({.transport = TransportKind::kNccl, .device = DeviceKind::kCuda, .launcher = launcher},
           {Verdict::kError, reason});
    _exit(request.translate_code({exit_code(Verdict::kError), FailureSource::kDevice}));
  };
  bool is_launched = true;
  try {
    launcher = find_launcher();
    is_launched = launcher.kind != Launcher::Kind::kNone;
    const ExitGuard guard(1,
                          [&] { give_up("the GPU driver on " + host_name() + " called exit()"); });
    const auto timeout =
        std::max<std::chrono::nanoseconds>(settings.init_timeout, std::chrono::seconds(1));
    const Alarm alarm(timeout, [&] {
      return give_up(fmt::format(
          "a slow start: after {}, the driver on {} had not counted its GPUs; raise --init-timeout",
          readable_time(timeout), host_name()));
    });
    // Those that are in MPI_Init already must not take this process for one that never started.
    FileHeartbeat file_heartbeat(launcher, std::min(settings.timeout, settings.init_timeout));
    RunningClock clock;
    const Alarm signer(RunningClock::kTick, [&] {
      if (launcher.can_start_mpi()) file_heartbeat.update(clock.read());
      return true;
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

/// Keeps what libraries print out of the reports, in every process, as launchers merge their
/// output.
void set_library_output_aside(Request& request) {
  bool is_shared = request.shares_standard_output;
  for (OutputRequest& output : request.options.outputs) {
    if (!names_standard_output(output.path)) continue;
    output.path = "-";
    is_shared = false;
  }
  if (!is_shared) divert_library_output();
  unbuffer_library_output();
}

ExitStatus drive_untranslated(const Request& request, const Words& arguments) {
  const FileTime start = FileTime::clock::now();
  const RunOptions& options = request.options;
  const Launch launch = plan_launch_in_time(request, arguments);
  if (launch.share_gpu && (!options.limits.empty() || request.least_mean_busbw))
    throw UsageError(
        "ranks that share a GPU have no meaningful times, so they take no limit on speed");
  const bool starts_ranks = launch.launcher.kind == Launcher::Kind::kNone;
  if (starts_ranks) {
    const std::vector<Case> cases = plan_cases(request, Words(launch.ranks(), host_name()));
    if (options.list) return {list_cases(cases)};
  }
  const Setup setup = setup_for(request, launch, arguments);
  std::optional<Recorder> own_recorder;
  if (launch.launcher.process == 0 && !options.list)
    own_recorder.emplace(setup, with_snapshot(options.outputs), request.view(),
                         request.note_failure);
  Recorder* const recorder = own_recorder ? &*own_recorder : nullptr;
  try {
    if (recorder != nullptr) recorder->claim();
    require_transport(launch);
    if (starts_ranks && launch.transport == TransportKind::kMpi)
      return supervise_ranks(launch.processes, arguments, options.outputs, *own_recorder);
  } catch (const std::exception& error) {
    if (recorder == nullptr) return {complain(error.what(), false, false)};
    return {recorder->finish(Interruption{Verdict::kError, error.what()})};
  }
  const auto stand_in = [&](const Interruption& trouble, bool had_joined) {
    tell_supervisor(trouble);
    if (!had_joined && !is_supervised()) replace_older_reports(request, setup, start, trouble);
  };
  Children children;
  Watchdog watchdog(launch, {{options.settings.timeout, options.settings.init_timeout},
                             request.budget,
                             recorder,
                             stand_in,
                             [](ExitStatus status) { tell_supervisor(status); },
                             request.translate_code});
  return watchdog.conclude(
      join_and_run({request, arguments, launch, setup, recorder, watchdog, children}));
}

/// The collbench that started mpirun needs the real status, and translates it itself.
int pass_to_supervisor(ExitStatus status) {
  if (find_launcher().process == 0) tell_supervisor(status);
  return status.code;
}

}  // namespace

int drive(Request request, const Words& arguments) {
  set_library_output_aside(request);
  if (is_supervised()) request.translate_code = pass_to_supervisor;
  return request.translate_code(drive_untranslated(request, arguments));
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
    return pass_to_supervisor({complain(
        error.what(), usage, launcher.process == 0 || launcher.kind == Launcher::Kind::kPlain)});
  }
  Watchdog watchdog(
      {.transport = TransportKind::kMpi, .launcher = launcher, .processes = launcher.processes},
      {{Settings{}.timeout, Settings{}.init_timeout}});
  watchdog.enter_start("rendezvous");
  const std::unique_ptr<Control> processes = start_mpi(false);
  try {
    all_or_none(*processes, [&] {
      if (usage) throw UsageError(error.what());
      throw std::runtime_error(error.what());
    });
  } catch (const SharedError& shared) {
    watchdog.enter("teardown");
    return pass_to_supervisor(
        {complain(shared.what(), shared.is_usage(), processes->index() == 0)});
  } catch (const std::exception& other) {
    watchdog.fail(other, launcher.process);
  }
  return complain(error.what(), usage, true);
}

}  // namespace collbench
