#include "verify/job/job.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "base/errors.h"
#include "base/machine.h"
#include "base/standard_output.h"
#include "base/text.h"
#include "transports/launch/processes.h"
#include "transports/launch/unjoined_job.h"
#include "verify/job/job_topology.h"
#include "verify/job/joined_run.h"
#include "verify/job/supervised_run.h"
#include "verify/run/setup.h"

namespace collbench {
namespace {

using FileTime = std::filesystem::file_time_type;

Setup setup_for(const JobKind& kind, const RunOptions& options, const Launch& launch,
                Words command) {
  command.insert(command.begin(), "collbench");
  Setup setup = initial_setup(launch, options.settings, std::move(command));
  setup.purpose = kind.purpose;
  setup.demands = kind.demands;
  setup.labels = options.labels;
  if (kind.workload) setup.workload = kind.workload(setup.world_size);
  setup.warnings = unjoined_job_warnings(options.launch, launch);
  setup.least_mean_busbw = kind.least_mean_busbw;
  if (const auto& injection = options.selection.injection) setup.injection = injection->text();
  return setup;
}

/// For a run that has no recorder. It leaves alone any file that was written after `start`.
void replace_older_reports(std::span<const OutputRequest> outputs, const Setup& setup,
                           FileTime start, const Interruption& trouble) {
  for (const auto& [format, path] : outputs) {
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
Launch plan_launch_in_time(const JobKind& kind, const RunOptions& options, const Words& arguments,
                           const Presentation& presentation) {
  Launcher launcher;
  const Settings& settings = options.settings;
  const auto report = [&](const Launch& launch, const Interruption& trouble) {
    if (launcher.process == 0)
      replace_older_reports(options.outputs, setup_for(kind, options, launch, arguments),
                            FileTime::max(), trouble);
  };
  const auto give_up = [&](const std::string& reason) -> bool {
    fmt::print(stderr, "collbench: {}\n", reason);
    report({.transport = default_transport(true, launcher),
            .device = DeviceKind::kCuda,
            .launcher = launcher},
           {Verdict::kError, reason});
    _exit(presentation.translate_code({exit_code(Verdict::kError), FailureSource::kDevice}));
  };
  bool is_launched = true;
  try {
    launcher = find_launcher();
    is_launched = launcher.kind != Launcher::Kind::kNone;
    const ExitGuard guard(1,
                          [&] { give_up("the GPU driver on " + host_name() + " called exit()"); });
    const auto timeout = std::max<Duration>(settings.init_timeout, std::chrono::seconds(1));
    const Alarm alarm(timeout, [&] {
      return give_up(fmt::format(
          "a slow start: after {}, the driver on {} had not counted its GPUs; raise --init-timeout",
          readable_time(timeout), host_name()));
    });
    // Those that are joining already must not take this process for one that never started.
    FileHeartbeat file_heartbeat(launcher, std::min(settings.timeout, settings.init_timeout));
    RunningClock clock;
    const Alarm beater(RunningClock::kTick, [&] {
      if (launcher.can_start_mpi()) file_heartbeat.update(clock.read());
      return true;
    });
    return plan_launch(options.launch, launcher);
  } catch (const UsageError& error) {
    // A command that was right yesterday may meet a wrong launch today.
    if (is_launched)
      report({.transport = options.launch.transport,
              .launcher = launcher,
              .processes = launcher.processes},
             {Verdict::kError, error.what()});
    throw;
  }
}

/// Keeps what libraries print out of the reports, in every process, as launchers merge their
/// output.
void set_library_output_aside(std::span<OutputRequest> outputs, bool is_shared) {
  for (OutputRequest& output : outputs) {
    if (!names_standard_output(output.path)) continue;
    output.path = "-";
    is_shared = false;
  }
  if (!is_shared) divert_library_output();
  unbuffer_library_output();
}

int list_on_this_host(const JobKind& kind, const RunOptions& options, const GivenTopology& topology,
                      std::span<const std::string> hosts, const Launch& launch) {
  const auto [fabric, warnings] =
      locate_hosts(std::vector{own_location()}, topology.file ? &*topology.file : nullptr);
  return list_cases(plan_cases(kind, options, {hosts, rack_numbers(fabric, hosts), launch}),
                    warnings);
}

ExitStatus run_untranslated(const JobKind& kind, const RunOptions& options, const Words& arguments,
                            const Presentation& presentation) {
  const FileTime start = FileTime::clock::now();
  const Launch launch = plan_launch_in_time(kind, options, arguments, presentation);
  if (launch.share_gpu && (!options.selection.limits.empty() || kind.least_mean_busbw))
    throw UsageError(
        "ranks that share a GPU have no meaningful times, so they take no limit on speed");
  const bool starts_ranks = launch.launcher.kind == Launcher::Kind::kNone;
  const GivenTopology topology = launch.launcher.process == 0
                                     ? read_given_topology(options.topology, options.outputs)
                                     : GivenTopology{};
  if (starts_ranks) {
    if (!topology.error.empty()) throw UsageError(topology.error);
    const Words hosts(launch.ranks(), host_name());
    if (options.list) return {list_on_this_host(kind, options, topology, hosts, launch)};
    // This only finds mistakes early. mpirun may put the ranks elsewhere, so racks must wait.
    plan_cases(kind, options, {hosts, std::vector(hosts.size(), 0), launch});
  }
  const Setup setup = setup_for(kind, options, launch, arguments);
  std::optional<Recorder> own_recorder;
  if (launch.launcher.process == 0 && !options.list && topology.error.empty())
    own_recorder.emplace(setup, with_snapshot(options.outputs), presentation.view(),
                         presentation.note_failure);
  Recorder* const recorder = own_recorder ? &*own_recorder : nullptr;
  try {
    if (recorder != nullptr) recorder->claim();
    if (launch.bootstrap != nullptr) launch.bootstrap->load(launch.transport_options);
    if (starts_ranks && launch.bootstrap != nullptr) {
      refuse_nested_launcher();
      return supervise_ranks(launch, arguments, options.outputs, *own_recorder);
    }
  } catch (const std::exception& error) {
    const Interruption trouble{Verdict::kError, error.what()};
    if (recorder != nullptr) return {recorder->finish(trouble)};
    // A launcher ends the job when any process fails, so process 0 gets time to report first. But
    // this may be the only host that lacks the library.
    if (launch.launcher.process != 0) std::this_thread::sleep_for(std::chrono::seconds(1));
    tell_supervisor(trouble);
    return {complain(error.what(), false, true)};
  }
  const auto report_for_leader = [&](const Interruption& trouble, bool had_joined) {
    tell_supervisor(trouble);
    if (!had_joined && !environment().supervisor_folder)
      replace_older_reports(options.outputs, setup, start, trouble);
  };
  if (options.launch.forces_algorithms) launch.transport->algorithms->enable();
  Children children;
  Watchdog watchdog({{{launch.launcher.process, launch.processes, launch.ranks_per_process},
                      {options.settings.timeout, options.settings.init_timeout},
                      launch.bootstrap != nullptr ? launch.bootstrap->join_function : "",
                      kind.budget,
                      launch.launcher.kind == Launcher::Kind::kPlain},
                     launch.launcher,
                     recorder,
                     report_for_leader,
                     [](ExitStatus status) { tell_supervisor(status); },
                     presentation.translate_code});
  return watchdog.conclude(join_and_run(
      {kind, options, arguments, launch, setup, topology, recorder, watchdog, children}));
}

/// The collbench that started mpirun needs the real status, and translates it itself.
int pass_to_supervisor(ExitStatus status) {
  if (find_launcher().process == 0) tell_supervisor(status);
  return status.code;
}

bool can_load(const Bootstrap& bootstrap) try {
  bootstrap.load({});
  return true;
} catch (const RunError&) {
  return false;
}

/// Returns collbench's own exit code.
int refuse_together(const std::exception& error) {
  const bool usage = dynamic_cast<const UsageError*>(&error) != nullptr;
  Launcher launcher;
  try {
    launcher = find_launcher();
  } catch (const UsageError&) {
    return complain(error.what(), usage, true);
  }
  const Bootstrap* const bootstrap = bootstrap_for(launcher);
  if (bootstrap == nullptr || !can_load(*bootstrap)) {
    return pass_to_supervisor({complain(
        error.what(), usage, launcher.process == 0 || launcher.kind == Launcher::Kind::kPlain)});
  }
  Watchdog watchdog({{{launcher.process, launcher.processes},
                      {Settings{}.timeout, Settings{}.init_timeout},
                      bootstrap->join_function},
                     launcher});
  watchdog.enter_start("rendezvous");
  const std::unique_ptr<Control> processes = bootstrap->join(false);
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

}  // namespace

int run_job(const JobKind& kind, RunOptions options, const Words& arguments,
            Presentation presentation) {
  set_library_output_aside(options.outputs, presentation.shares_standard_output);
  if (environment().supervisor_folder) presentation.translate_code = pass_to_supervisor;
  return presentation.translate_code(run_untranslated(kind, options, arguments, presentation));
}

int refuse(const std::exception& error, const Presentation& presentation) {
  const int code = refuse_together(error);
  return environment().supervisor_folder ? code
                                         : presentation.translate_code({code, source_of(error)});
}

}  // namespace collbench
