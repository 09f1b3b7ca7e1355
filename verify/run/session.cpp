#include "verify/run/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <exception>
#include <random>

#include "kernels/base/text.h"
#include "transports/control/thread_control.h"
#include "verify/run/case_runner.h"
#include "verify/run/census.h"

namespace collbench {
namespace {

/// Throws a SharedError unless every process would make the same calls.
void require_same_plan(const Session& session) {
  const Settings& s = session.settings;
  std::uint64_t digest =
      derive(0, pack(std::vector<std::uint64_t>{static_cast<std::uint64_t>(s.timing),
                                                s.iters.value_or(0), s.warmup.value_or(~0ULL),
                                                s.check ? 1U : 0U, s.dump ? 1U : 0U}));
  digest = derive(digest, session.setup.injection + (session.soak ? " soak" : ""));
  for (const Case& item : session.cases) digest = derive(digest, item.id());
  Control& processes = session.job.processes();
  const auto odd = decide(processes, digest, [](const std::vector<std::uint64_t>& all) {
    return std::ranges::find_if(all, [&](auto other) { return other != all[0]; }) - all.begin();
  });
  if (odd == processes.size()) return;
  throw SharedError(fmt::format("process {} was given other options than process 0", odd), true);
}

/// Where collbench can start the ranks itself, the command needs no launcher.
Relaunch relaunch_for(const Session& session, std::uint64_t seed) {
  const Launch& launch = session.job.launch();
  const std::vector<std::string>& hosts = session.job.hosts();
  Relaunch relaunch{shell_word(program_invocation_name),
                    fmt::format("--transport {} --ranks {} --seed {}", name_of(launch.transport),
                                launch.ranks(), seed)};
  const bool has_mpi_gpus =
      launch.launcher.kind == Launcher::Kind::kMpi && launch.device == DeviceKind::kCuda;
  if (has_mpi_gpus || std::ranges::count(hosts, hosts.front()) < launch.ranks()) {
    relaunch.program =
        fmt::format("{} -n {} {}", launch.launcher.name, launch.processes, relaunch.program);
  }
  if (has_mpi_gpus) relaunch.options += fmt::format(" -g {}", launch.ranks_per_process);
  if (launch.share_gpu) relaunch.options += " --share-gpu";
  if (!launch.nccl_library.empty())
    relaunch.options += " --nccl-lib " + shell_word(launch.nccl_library);
  if (session.settings.timing == Timing::kIsolated) relaunch.options += " --timing isolated";
  return relaunch;
}

/// One rank's life. What it holds outlives a failure, as other threads may still be using it.
class RankMain {
 public:
  RankMain(const Session& session, Control& control, std::uint64_t seed)
      : session_(session),
        control_(control),
        seed_(seed),
        recorder_(control.index() == 0 ? session.recorder : nullptr) {}

  int run() {
    session_.watchdog.enter("set-up");
    all_or_none(control_, [&] { device_ = session_.job.open_device(control_.index()); });
    world_ = session_.job.transport().connect(control_, *device_);
    Rank& rank = rank_.emplace(Rank{control_, *device_, *world_, session_.watchdog,
                                    session_.settings, session_.job.hosts(), seed_});
    CaseRunner& runner = runner_.emplace(
        rank, recorder_, recorder_ != nullptr ? relaunch_for(session_, seed_) : Relaunch{});
    std::uint64_t bytes = session_.soak ? soak_bytes(rank) : 256;
    for (const Case& item : session_.cases) bytes = std::max(bytes, runner.bytes_for(item));
    begin(bytes);
    rank.memory = memory_.get();

    if (session_.soak) run_soak(*session_.soak, session_.cases.front(), rank, runner, recorder_);
    for (const Case& item : session_.soak ? std::span<const Case>() : session_.cases) {
      Result result = runner.run(item);
      if (recorder_ != nullptr) recorder_->add(std::move(result));
    }
    return unpack<int>(control_.broadcast(pack(recorder_ != nullptr ? recorder_->finish() : 0)));
  }

 private:
  void begin(std::uint64_t bytes) {
    const std::vector<Entry> entries =
        gather_values(control_, entry_for(*device_, session_.job.hosts()[control_.index()], bytes));
    const std::string refusal = control_.broadcast(why_too_large(entries));
    if (!refusal.empty()) throw SharedError(refusal, true);
    all_or_none(control_, [&] { memory_ = device_->allocate(bytes); });
    all_or_none(control_, [&] {
      if (recorder_ == nullptr) return;
      Setup setup = session_.setup;
      setup.seed = seed_;
      complete_setup(setup, session_.job, entries, session_.cases);
      if (session_.soak) setup.cases_planned = 0;
      recorder_->begin(std::move(setup));
    });
  }

  const Session& session_;
  Control& control_;
  std::uint64_t seed_;
  Recorder* recorder_;
  std::unique_ptr<Device> device_;
  Buffer memory_;
  std::unique_ptr<Communicator> world_;
  std::optional<Rank> rank_;
  std::optional<CaseRunner> runner_;
};

}  // namespace

int run_session(const Session& session) {
  require_same_plan(session);
  Control& processes = session.job.processes();
  const auto seed = unpack<std::uint64_t>(
      processes.broadcast(pack(session.settings.seed.value_or(std::random_device()()))));
  const int threads = session.job.launch().ranks_per_process;
  int code = 0;
  std::exception_ptr refusal;
  run_ranks(processes, threads, [&](Control& control) {
    const bool leads = control.index() % threads == 0;
    RankMain rank(session, control, seed);
    try {
      const int agreed = rank.run();
      if (leads) session.watchdog.settle(code = agreed);
    } catch (const SharedError&) {
      if (leads) refusal = std::current_exception();
    } catch (const std::exception& error) {
      session.watchdog.abort(
          {Verdict::kError, fmt::format("rank {} on {}: {}", control.index(),
                                        session.job.hosts()[control.index()], error.what())});
    }
  });
  if (refusal) std::rethrow_exception(refusal);
  return code;
}

}  // namespace collbench
