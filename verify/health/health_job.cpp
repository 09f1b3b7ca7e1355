#include "verify/health/health_job.h"

#include <algorithm>

#include "reports/readers/json_report.h"
#include "verify/health/health_search.h"
#include "verify/plan/sweep.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

/// One rank's part in the rounds. Rank 0 chooses each round's groups, and ends with none.
class Rounds {
 public:
  Rounds(const Case& probe, Rank& rank, CaseRunner& runner)
      : probe_(probe), rank_(rank), runner_(runner) {
    probe_.terms = {.skip_reason = probe.terms.skip_reason, .injection = probe.terms.injection};
  }

  std::optional<Result> next(const Grouping& chosen = {}) {
    rank_.heartbeat.enter("the choice of the next round");
    rank_.heartbeat.reach(rank_.ordinal() == 0 ? CallStage::kWorking : CallStage::kWaiting);
    Grouping groups = unpack<Grouping>(rank_.control.broadcast(pack(chosen)));
    // A communicator holds memory on a GPU, so only one that is needed again is kept.
    if (groups != probe_.partition->groups) rank_.free_groups();
    if (groups.empty()) return std::nullopt;
    probe_.partition = std::make_shared<Partition>(std::move(groups), rank_.control.size());
    ++probe_.round;
    return runner_.run(probe_);
  }

 private:
  Case probe_;
  Rank& rank_;
  CaseRunner& runner_;
};

/// No round is begun that would end after `end`.
Health search_on_rank_0(Rounds& rounds, HealthSearch& search, Clock::time_point end,
                        Recorder& recorder, std::span<const Result> whole_job) {
  for (Grouping groups; !(groups = search.next(end - Clock::now())).empty();) {
    // The budget may end the run in any round.
    recorder.set_health(search.so_far());
    const Clock::time_point start = Clock::now();
    const Result result = rounds.next(groups).value();
    recorder.add(result);
    if (result.status == Status::kSkipped)
      return {.summary = "the probe was skipped: " + result.reason};
    std::vector<Measurement> measurements(groups.size());
    std::ranges::transform(result.groups, measurements.begin(), [](const GroupResult& group) {
      return Measurement{group.figures.time_us.median, group.status == Status::kWrong};
    });
    search.add(std::move(measurements), Clock::now() - start);
  }
  return search.conclude(whole_job);
}

/// The last planned case is the probe, and the others run first on the whole job.
void check_health(HealthTerms terms, Duration length, std::span<const Case> planned, Rank& rank,
                  CaseRunner& runner, Recorder* recorder) {
  if (recorder != nullptr) recorder->set_health({});
  std::vector<Result> whole_job;
  for (const Case& item : planned.first(planned.size() - 1)) {
    whole_job.push_back(runner.run(item));
    if (recorder != nullptr) recorder->add(whole_job.back());
  }
  Rounds rounds(planned.back(), rank, runner);
  if (recorder != nullptr) {
    // Two ranks that land on one CPU take twice as long, and stay there for test after test.
    if (rank.ranks_wait_for_cpus && !terms.tolerance) terms.tolerance = 2;
    terms.idle_gpus = rank.idle_gpus;
    HealthSearch search(rank.hosts, planned.back(), std::move(terms));
    const Clock::time_point end = rank.heartbeat.read().started.value_or(Clock::now()) + length;
    recorder->set_health(search_on_rank_0(rounds, search, end, *recorder, whole_job));
  }
  while (rounds.next()) {
  }
}

std::vector<Health::Stage> read_baseline(const std::string& path, const Platform& platform,
                                         std::uint64_t bytes, Timing timing) {
  const Report old = read_json_report(path);
  if (!old.health || old.health->stages.empty())
    throw UsageError(path + " is no report of 'collbench health' with figures");
  if (old.verdict > Verdict::kInconclusive || !old.setup.injection.empty())
    throw UsageError("{} is no baseline, as it says: {}", path, old.summary);
  if (const std::uint64_t old_bytes = old.health->stages.front().bytes;
      old.setup.transport != platform.transport || old_bytes != bytes) {
    throw UsageError("{} is of {} bytes over {}, and this run of {} over {}", path, old_bytes,
                     old.setup.transport, bytes, platform.transport);
  }
  if (old.setup.device != platform.device || old.setup.timing != name_of(timing)) {
    throw UsageError("{} has {} timing on {}, and this run {} timing on {}", path, old.setup.timing,
                     old.setup.device, name_of(timing), platform.device);
  }
  return old.health->stages;
}

}  // namespace

JobKind health_job(HealthOptions health, RunOptions& options) {
  Settings& settings = options.settings;
  if (settings.timeout == 0s)
    settings.timeout = std::clamp<Duration>(health.budget / 2, 5s, Settings{}.timeout);
  settings.patience = health.budget / 200;
  options.launch.vouches_for_hosts = true;
  health.terms.times_count = !options.launch.share_gpu;
  const auto probe_bytes = [size = health.size, launch = options.launch] {
    const bool has_gpus = plan_launch(launch, find_launcher()).device == DeviceKind::kCuda;
    return size.value_or(has_gpus ? 256 << 20 : 1 << 20) / 4 * 4;
  };
  JobKind job{.purpose = Purpose::kHealth, .budget = health.budget};
  if (!health.baseline.empty()) job.demands.insert(kBaselineDemand);
  job.plan = [=](std::span<const std::string> hosts) {
    return expand({{Collective::kAllReduce}, {kSmallestProbeBytes, probe_bytes()}}, hosts);
  };
  job.adaptive = [=, timing = settings.timing](auto /*hosts*/, const Platform& platform,
                                               bool is_first) {
    HealthTerms terms = health.terms;
    if (is_first && !health.baseline.empty())
      terms.baseline = read_baseline(health.baseline, platform, probe_bytes(), timing);
    // The rest is for the library to shut down in.
    const Duration length = health.budget - std::min<Duration>(health.budget / 5, 10s);
    // An all_reduce needs the same memory in any group, so the planned cases say how much.
    return AdaptiveRun{.run = std::bind_front(check_health, terms, length)};
  };
  return job;
}

}  // namespace collbench
