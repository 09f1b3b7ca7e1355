#include "cli/drive.h"

#include <fmt/format.h>

#include "kernels/base/errors.h"
#include "kernels/base/text.h"
#include "kernels/host/machine.h"
#include "transports/launch/processes.h"
#include "transports/mpi/mpi_transport.h"
#include "verify/run/census.h"
#include "verify/run/session.h"

namespace collbench {
namespace {

constexpr std::uint64_t kMostDumpedElements = 4'000'000;

int complain(std::string_view message, bool usage, bool speaks) {
  if (speaks) fmt::print(stderr, "collbench: {}\n", message);
  return usage ? kUsageExitCode : exit_code(Verdict::kError);
}

std::vector<Case> plan_cases(const Request& request, std::span<const std::string> hosts) {
  std::vector<Case> cases = request.plan(hosts);
  if (!request.options.settings.dump) return cases;
  double elements = 0;
  for (const Case& item : cases) {
    elements += 2.0 * static_cast<double>(hosts.size()) * static_cast<double>(item.bytes) /
                static_cast<double>(size_of(item.dtype));
  }
  if (elements <= kMostDumpedElements) return cases;
  throw UsageError(
      fmt::format("--dump takes at most {} elements over all cases and ranks; try --counts 8",
                  kMostDumpedElements));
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
      if (recorder != nullptr && usage) recorder->withdraw(error.what());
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
    return run_session({job, cases, request.options.settings, setup, recorder, watchdog});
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
  std::optional<Recorder> own_recorder;
  if (launch.launcher.process == 0 && !options.list) own_recorder.emplace(setup, options.outputs);
  Recorder* const recorder = own_recorder ? &*own_recorder : nullptr;

  std::optional<Watchdog> watchdog;
  std::unique_ptr<Control> processes;
  try {
    require_transport(launch);
    if (starts_ranks && launch.transport == TransportKind::kMpi) {
      relaunch_under_mpirun(launch.processes, arguments);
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
