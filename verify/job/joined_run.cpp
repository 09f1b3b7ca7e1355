#include "verify/job/joined_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/standard_output.h"
#include "base/version.h"
#include "verify/job/supervised_run.h"

namespace collbench {
namespace {

/// Returns each rank's host, and adds a warning if the watchdogs cannot all talk.
std::vector<std::string> connect_watchdogs(const JoinedRun& run, Rendezvous& met, Words& warnings) {
  Control& processes = *met.control;
  const Launch& launch = run.launch;
  // This meets `refuse` in any process whose own options were bad.
  all_or_none(processes, [] {});
  Words hosts = gather_hosts(launch, processes);
  if (met.watch.links.empty()) {
    if (launch.bootstrap == nullptr) run.watchdog.enter("rendezvous", std::chrono::seconds(3));
    met.watch =
        open_watch_links(processes, std::ranges::count(hosts, hosts.front()) == std::ssize(hosts));
  }
  if (!met.watch.warning.empty()) warnings.push_back(met.watch.warning);
  run.watchdog.connect(std::move(met.watch.links), hosts);
  run.watchdog.enter("set-up");
  processes.stop_repairing();
  require_agreement(processes,
                    {{"collbench's version", std::string(collbench_version()), false},
                     {"--transport", std::string(name_of(launch.transport))},
                     {"--gpus", std::to_string(launch.ranks_per_process)},
                     {"--share-gpu", launch.share_gpu ? "it" : "none"},
                     {"--list", run.options.list ? "it" : "none"}},
                    hosts);
  return hosts;
}

/// Every process calls this together.
std::optional<Interruption> find_shortfall(const JoinedRun& run, Control& processes,
                                           std::span<const std::string> hosts) {
  const Expectations& expected = run.options.expected;
  run.watchdog.enter_start("set-up (counting GPUs)");
  const CudaStatus own = expected.gpus ? cuda_status() : CudaStatus{};
  run.watchdog.reach(CallStage::kWaiting);
  return decide(processes, own, [&](const std::vector<CudaStatus>& all) {
    return shortfall_from(expected, run.launch, hosts, all);
  });
}

ExitStatus plan_and_run(const JoinedRun& run, Rendezvous& met) {
  const JobKind& kind = run.kind;
  const Profile& profile = run.options.selection.profile;
  Control& processes = *met.control;
  Setup setup = run.setup;
  const Words hosts = connect_watchdogs(run, met, setup.warnings);
  if (const auto shortfall = find_shortfall(run, processes, hosts)) {
    return {run.recorder != nullptr ? run.recorder->finish(shortfall)
                                    : complain(shortfall->reason, false, processes.index() == 0),
            shortfall->source};
  }
  run.watchdog.enter("set-up (planning)");
  const JobTopology topology = share_topology(processes, run.topology, hosts);
  const Words& warnings = topology.located.warnings;
  const World world{hosts, topology.racks, run.launch};
  std::vector<Case> cases;
  all_or_none(processes, [&] { cases = plan_cases(kind, run.options, world); });
  if (run.options.list) return {processes.index() == 0 ? list_cases(cases, warnings) : 0};
  setup.warnings.insert(setup.warnings.end(), warnings.begin(), warnings.end());

  std::optional<ProcessContext> process;
  Platform platform{setup.transport, setup.device, "", run.launch.ranks()};
  std::optional<AdaptiveRun> adaptive;
  run.watchdog.enter_start("set-up (loading the library)");
  all_or_none(processes, [&] {
    platform.library = process.emplace(run.launch, processes, hosts).transport().info().version;
    if (kind.adaptive) adaptive = kind.adaptive(hosts, platform, processes.index() == 0);
    run.watchdog.reach(CallStage::kWaiting);
  });
  apply_profile(profile, platform, cases);
  if (run.recorder != nullptr && !profile.empty()) {
    // A pattern is not idle just because --filter has left its cases out.
    std::vector<Case> all = (kind.sample ? kind.sample : kind.plan)(world);
    std::ranges::move(apply_profile(profile, platform, all), std::back_inserter(setup.warnings));
  }
  return {run_session({*process, cases, run.options.settings, setup, run.recorder, run.watchdog,
                       adaptive, topology.located.fabric})};
}

ExitStatus give_up(const JoinedRun& run, const SharedError& error) {
  const bool usage = error.is_usage();
  if (run.recorder != nullptr) {
    if (!usage) {
      run.recorder->finish(Interruption{
          .verdict = Verdict::kError, .reason = error.what(), .source = error.source()});
    } else if (dynamic_cast<const Disagreement*>(&error) != nullptr) {
      run.recorder->reject(error.what());
    } else {
      run.recorder->withdraw();
    }
  }
  return {complain(error.what(), usage,
                   run.launch.launcher.process == 0 && (usage || run.recorder == nullptr)),
          error.source()};
}

}  // namespace

ExitStatus join_and_run(const JoinedRun& run) {
  const Launch& launch = run.launch;
  if (launch.bootstrap != nullptr) {
    run.watchdog.enter_start(fmt::format("rendezvous ({})", launch.bootstrap->join_function));
  } else {
    // A rendezvous over TCP has a deadline of its own, with more to say.
    run.watchdog.enter("rendezvous", std::chrono::seconds(3));
  }
  Rendezvous met;
  ExitStatus status{exit_code(Verdict::kError)};
  try {
    met = join_processes(launch, run.arguments, run.options.settings.timeout, run.children);
    status = plan_and_run(run, met);
  } catch (const SharedError& error) {
    status = give_up(run, error);
  } catch (const UsageError& error) {
    if (run.recorder != nullptr) run.recorder->reject(error.what());
    status = {complain(error.what(), true, true)};
  } catch (const std::exception& error) {
    run.watchdog.fail(error, launch.launcher.process * launch.ranks_per_process);
  }
  run.watchdog.enter("teardown");
  // A verdict that has been given stands, even if the library crashes as it shuts down.
  if (const auto code = run.recorder != nullptr ? run.recorder->final_code() : std::nullopt)
    tell_supervisor(ExitStatus{*code, status.source});
  return status;
}

std::vector<Case> plan_cases(const JobKind& kind, const RunOptions& options, const World& world) {
  const Selection& selection = options.selection;
  std::vector<Case> cases = kind.plan(world);
  if (!selection.filters.empty())
    selection.require_matches(kind.sample ? kind.sample(world) : cases);
  if (!kind.sample)
    std::erase_if(cases, [&](const Case& item) { return !selection.includes(item); });
  selection.set_terms(cases, world.hosts.size());
  if (options.settings.dump) refuse_large_dump(cases, world.hosts.size());
  return cases;
}

int complain(std::string_view message, bool usage, bool speaks) {
  if (speaks) fmt::print(stderr, "collbench: {}\n", message);
  return usage ? kUsageExitCode : exit_code(Verdict::kError);
}

int list_cases(std::span<const Case> cases, std::span<const std::string> warnings) {
  for (const std::string& warning : warnings)
    fmt::print(stderr, "collbench: warning: {}\n", warning);
  std::string text;
  for (const Case& item : cases) text += item.id() + "\n";
  write_all(standard_output(), text, "the list");
  return 0;
}

}  // namespace collbench
