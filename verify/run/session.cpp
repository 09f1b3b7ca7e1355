#include "verify/run/session.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <exception>
#include <random>

#include "base/text.h"
#include "kernels/bench/self_check.h"
#include "kernels/nvml/nvlink_domain.h"
#include "transports/control/thread_control.h"
#include "transports/launch/library_settings.h"
#include "verify/run/preflight.h"
#include "verify/run/setup.h"

namespace collbench {
namespace {

std::vector<Fact> facts_of(const Session& session) {
  const Settings& settings = session.settings;
  const auto number = [](std::optional<std::uint64_t> value) {
    return value ? std::to_string(*value) : "none";
  };
  std::uint64_t digest = derive(static_cast<int>(session.setup.purpose), session.setup.injection);
  for (const Case& item : session.cases)
    digest = derive(digest, fmt::format("{}{}{}", item.id(), fmt::join(item.terms.limits, ""),
                                        item.terms.tolerance.value_or(0)));
  return {{"the library's version", session.process.transport().info().version, false},
          // Ranks that choose unlike algorithms hang or get wrong data, through no fault of a host.
          {"the library's rules file",
           rules_digest(*session.process.launch().transport, session.setup.settings), false},
          {"--timing", std::string(name_of(settings.timing))},
          {"--iters", number(settings.iters)},
          {"--warmup", number(settings.warmup)},
          {"--seed", number(settings.seed)},
          {"--check", settings.check ? "all" : "none"},
          {"the options that set the library up or take times",
           fmt::format("{}", fmt::join(session.setup.options, " "))},
          {"--dump", settings.dump ? "one" : "none"},
          {"the options that choose cases",
           fmt::format("{} from {} (plan {:08x})", counted(session.cases.size(), "case"),
                       session.cases.front().id(), digest >> 32)}};
}

/// Where collbench can start the ranks itself, the command needs no launcher.
Relaunch relaunch_for(const Session& session, std::uint64_t seed,
                      std::span<const LibrarySettings> settings) {
  const Launch& launch = session.process.launch();
  const std::vector<std::string>& hosts = session.process.hosts();
  Relaunch relaunch{
      std::string_view(program_invocation_short_name).find("_perf") == std::string_view::npos
          ? shell_word(program_invocation_name)
          : "collbench",
      fmt::format("--transport {} --ranks {} --seed {}", name_of(launch.transport), launch.ranks(),
                  seed)};
  // After the launcher, which need not pass its own environment on to other hosts.
  if (!launch.transport->settings.recorded.empty() || launch.device == DeviceKind::kCuda)
    relaunch.program.insert(0, settings_prefix(settings));
  const bool has_mpi_gpus = launch.launcher.can_start_mpi() && launch.device == DeviceKind::kCuda;
  if (has_mpi_gpus || (launch.launcher.can_start_mpi() &&
                       std::ranges::count(hosts, hosts.front()) < launch.ranks())) {
    relaunch.program =
        fmt::format("{} -n {} {}", launch.launcher.name, launch.processes, relaunch.program);
  }
  if (has_mpi_gpus) relaunch.options += fmt::format(" -g {}", launch.ranks_per_process);
  if (launch.device != launch.transport->devices.front())
    relaunch.options += fmt::format(" --device {}", name_of(launch.device));
  if (launch.share_gpu) relaunch.options += " --share-gpu";
  for (const auto& [name, value] : session.setup.options)
    relaunch.options += fmt::format(" --{} {}", name, value);
  for (const auto& [name, value] : launch.transport_options) {
    if (!session.setup.options.contains(name))
      relaunch.options += fmt::format(" --{} {}", name, shell_word(value));
  }
  if (session.settings.timing == Timing::kIsolated) relaunch.options += " --timing isolated";
  return relaunch;
}

/// One rank's life. What it holds outlives a failure, as other threads may still be using it.
class RankMain {
 public:
  RankMain(const Session& session, Control& control, std::uint64_t seed,
           std::span<const LibrarySettings> settings)
      : session_(session),
        control_(control),
        heartbeat_(session.watchdog.heartbeat(control.index())),
        seed_(seed),
        settings_(settings),
        recorder_(control.index() == 0 ? session.recorder : nullptr) {}

  int run() {
    step("set-up (opening the device)", [&] {
      device_ = session_.process.open_device(control_.index());
      nvlink_domain_ = nvlink_domain_of(device_->info().uuid);
      if (session_.settings.check) require_working_check(*device_);
    });
    const Launch& launch = session_.process.launch();
    if (launch.device == DeviceKind::kCuda && !launch.share_gpu)
      require_own_gpus(control_, device_->info().uuid, session_.process.hosts());
    heartbeat_.enter("set-up (connecting)", true);
    world_ = session_.process.transport().connect(control_, *device_);
    Rank& rank = rank_.emplace(Rank{control_, *device_, *world_, heartbeat_, session_.settings,
                                    session_.process.hosts(), seed_});
    CaseRunner& runner = runner_.emplace(
        rank, recorder_,
        recorder_ != nullptr ? relaunch_for(session_, seed_, settings_) : Relaunch{});
    std::uint64_t bytes =
        std::max<std::uint64_t>(session_.adaptive ? session_.adaptive->bytes(rank) : 0, 256);
    const bool may_skip =
        session_.settings.skips_what_does_not_fit && launch.device == DeviceKind::kCuda;
    // The library needs some of a GPU's memory too.
    const std::uint64_t room = may_skip ? device_->available_bytes() / 16 * 15 : ~std::uint64_t{0};
    for (const Case& item : session_.cases) {
      if (const std::uint64_t needed = runner.bytes_for(item); needed <= room)
        bytes = std::max(bytes, needed);
    }
    if (session_.process.transport().needs_equal_memory())
      bytes = decide(control_, (bytes + 4095) / 4096 * 4096,
                     [](const auto& all) { return std::ranges::max(all); });
    begin(bytes);
    rank.memory = memory_.get();
    rank.memory_bytes = bytes;

    if (session_.adaptive) session_.adaptive->run(session_.cases, rank, runner, recorder_);
    for (const Case& item : session_.adaptive ? std::span<const Case>() : session_.cases) {
      Result result = runner.run(item);
      if (recorder_ != nullptr) recorder_->add(std::move(result));
    }
    const int code =
        unpack<int>(control_.broadcast(pack(recorder_ != nullptr ? recorder_->foresee() : 0)));
    heartbeat_.enter("teardown");
    return code;
  }

 private:
  /// A part of the start, which is held to --init-timeout.
  void step(const char* phase, const std::function<void()>& work) {
    heartbeat_.enter(phase, true);
    all_or_none(control_, [&] {
      work();
      heartbeat_.reach(CallStage::kWaiting);
    });
  }

  void begin(std::uint64_t bytes) {
    heartbeat_.reach(CallStage::kWaiting);
    RankInventory own = inventory_of(*device_, session_.process.hosts()[control_.index()], bytes);
    own.visible_gpus = session_.process.visible_gpus();
    own.info.nvlink_domain = nvlink_domain_;
    TransportInfo transport = session_.process.transport().info();
    own.library = std::move(transport.library);
    own.library_warnings = std::move(transport.warnings);
    std::vector<RankInventory> entries = gather_values(control_, own);
    if (control_.index() == 0) {
      note_racks(session_.fabric, entries);
      rank_->fabric = {session_.fabric.switches, nvlink_domains(entries)};
    }
    rank_->idle_gpus = idle_gpus(entries);
    rank_->ranks_wait_for_cpus =
        session_.process.launch().device == DeviceKind::kCpu && !crowding(entries).empty();
    const std::string refusal = control_.broadcast(why_too_large(entries));
    if (!refusal.empty()) throw SharedError(refusal, true);
    device_->use_cpus(unpack<int>(control_.broadcast(pack(cpus_for_each_rank(entries)))));

    step("set-up (allocating)", [&] {
      heartbeat_.allow(allowance_for(bytes) / 10);
      memory_ = world_->allocate(*device_, bytes);
    });
    // Not a step: a rank that fails here leaves the others in the barrier.
    heartbeat_.enter("set-up (the first barrier)", true);
    rank_->world_barrier();
    heartbeat_.reach(CallStage::kWaiting);
    all_or_none(control_, [&] {
      if (recorder_ == nullptr) return;
      Setup setup = session_.setup;
      setup.seed = seed_;
      complete_setup(setup, session_.process, entries, session_.cases);
      std::ranges::move(settings_warnings(settings_, session_.process.launch().ranks_per_process),
                        std::back_inserter(setup.warnings));
      if (session_.adaptive) setup.cases_planned = 0;
      recorder_->begin(std::move(setup));
    });
  }

  const Session& session_;
  Control& control_;
  Heartbeat& heartbeat_;
  std::uint64_t seed_;
  std::span<const LibrarySettings> settings_;  ///< Of all processes; known only in the first.
  Recorder* recorder_;
  std::unique_ptr<Device> device_;
  std::string nvlink_domain_;
  Buffer memory_;
  std::unique_ptr<Communicator> world_;
  std::optional<Rank> rank_;
  std::optional<CaseRunner> runner_;
};

}  // namespace

int run_session(const Session& session) {
  Control& processes = session.process.processes();
  require_agreement(processes, facts_of(session), session.process.hosts());
  const auto seed = unpack<std::uint64_t>(
      processes.broadcast(pack(session.settings.seed.value_or(std::random_device()()))));
  const std::vector<LibrarySettings> settings = gather_values(processes, session.setup.settings);
  const int threads = session.process.launch().ranks_per_process;
  int code = 0;
  std::exception_ptr refusal;
  run_ranks(processes, threads, [&](Control& control) {
    const bool leads = control.index() % threads == 0;
    RankMain rank(session, control, seed, settings);
    try {
      const int agreed = rank.run();
      if (leads) code = agreed;
    } catch (const SharedError&) {
      if (leads) refusal = std::current_exception();
    } catch (const std::exception& error) {
      session.watchdog.fail(error, control.index());
    }
  });
  if (refusal) std::rethrow_exception(refusal);
  return code;
}

}  // namespace collbench
