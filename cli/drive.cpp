#include "cli/drive.h"

#include <fmt/format.h>

#include "cli/planning.h"
#include "kernels/base/errors.h"
#include "kernels/base/text.h"
#include "kernels/host/machine.h"
#include "transports/launch/processes.h"
#include "transports/mpi/mpi_transport.h"
#include "verify/run/census.h"
#include "verify/run/session.h"

namespace collbench {
namespace {

int complain(std::string_view message, bool usage, bool speaks) {
  if (speaks) fmt::print(stderr, "collbench: {}\n", message);
  return usage ? kUsageExitCode : exit_code(Verdict::kError);
}

int list_cases(std::span<const Case> cases) {
  std::string text;
  for (const Case& item : cases) text += item.id() + "\n";
  write_all(1, text, "the list");
  return 0;
}

/// The part of a run in which the processes act as one.
struct JoinedRun {
  const Request& request;
  const Launch& launch;
  Control& processes;
  Setup setup;
  Recorder* recorder;
  Watchdog& watchdog;

  int run() const {
    try {
      return plan_and_run();
    } catch (const SharedError& error) {
      const bool usage = error.is_usage();
      if (recorder != nullptr && usage) recorder->withdraw();
      if (recorder != nullptr && !usage)
        recorder->finish(Interruption{Verdict::kError, error.what()});
      return complain(error.what(), usage,
                      processes.index() == 0 && (usage || recorder == nullptr));
    } catch (const std::exception& error) {
      watchdog.abort({Verdict::kError, error.what()});
    }
  }

  int plan_and_run() const {
    // This meets `refuse` in any process whose own options were bad.
    all_or_none(processes, [] {});
    std::vector<std::string> hosts = gather_hosts(launch, processes);
    std::vector<Case> cases;
    all_or_none(processes, [&] { cases = plan_cases(request, hosts); });
    if (request.options.list) return processes.index() == 0 ? list_cases(cases) : 0;
    const Job job(launch, processes, std::move(hosts));
    const Platform platform{setup.transport, setup.device, job.transport().info().version,
                            launch.ranks()};
    Session session{job,
                    cases,
                    request.options.settings,
                    setup,
                    recorder,
                    watchdog,
                    plan_soak(request, job.hosts(), platform)};
    apply_profile(request.options.profile, platform, cases);
    session.setup.warnings = profile_warnings(request, job.hosts(), platform);
    return run_session(session);
  }
};

}  // namespace

int drive(const Request& request, const Words& arguments) {
  const RunOptions& options = request.options;
  const Launch launch = plan_launch(options.launch, find_launcher());
  const bool starts_ranks = launch.launcher.kind == Launcher::Kind::kNone;
  if (starts_ranks) {
    const std::vector<Case> cases = plan_cases(request, Words(launch.ranks(), host_name()));
    if (options.list) return list_cases(cases);
  }
  Words command = arguments;
  command.insert(command.begin(), "collbench");
  Setup setup = initial_setup(launch, options.settings, std::move(command));
  setup.by_scenario = request.by_scenario;
  if (options.injection) setup.injection = options.injection->text();
  std::optional<Recorder> own_recorder;
  if (launch.launcher.process == 0 && !options.list) own_recorder.emplace(setup, options.outputs);
  Recorder* const recorder = own_recorder ? &*own_recorder : nullptr;

  std::optional<Watchdog> watchdog;
  std::unique_ptr<Control> processes;
  try {
    if (recorder != nullptr) recorder->claim();
    require_transport(launch);
    if (starts_ranks && launch.transport == TransportKind::kMpi) {
      const int code = run_under_mpirun(launch.processes, arguments);
      if (code == kUsageExitCode) own_recorder->withdraw();
      return code;
    }
    watchdog.emplace(options.settings.timeout, recorder);
    processes = join_processes(launch, arguments);
  } catch (const std::exception& error) {
    if (recorder == nullptr) return exit_code(Verdict::kError);
    return recorder->finish(Interruption{Verdict::kError, error.what()});
  }
  const int code =
      JoinedRun{request, launch, *processes, std::move(setup), recorder, *watchdog}.run();
  watchdog->settle(code);
  return code;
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
    return complain(error.what(), usage, launcher.process == 0);
  }
  Watchdog watchdog(Settings{}.timeout, nullptr);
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
