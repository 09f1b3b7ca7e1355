#include "verify/health/health_job.h"

#include <algorithm>

#include <utility>
#include "reports/readers/json_report.h"
#include "verify/health/health_search.h"
#include "verify/plan/sweep.h"

namespace collbench {

void fields(auto& wire, HealthRound& r) {
  wire(r.groups, r.one_way_bytes, r.samples, r.is_reversed);
}

namespace {

using namespace std::chrono_literals;

struct ProbeSkipped {
  std::string reason;
};

/// One rank's part in the rounds. Rank 0 chooses each round, and ends with one that has no groups.
class Rounds final : public RoundRunner {
 public:
  Rounds(const Case& probe, Rank& rank, CaseRunner& runner, Recorder* recorder)
      : probe_(probe), rank_(rank), runner_(runner), recorder_(recorder) {
    probe_.terms = {.skip_reason = probe.terms.skip_reason, .injection = probe.terms.injection};
  }

  std::optional<Result> next(const HealthRound& chosen = {}) {
    rank_.heartbeat.enter("the choice of the next round");
    rank_.heartbeat.reach(rank_.ordinal() == 0 ? CallStage::kWorking : CallStage::kWaiting);
    const auto round = unpack<HealthRound>(rank_.control.broadcast(pack(chosen)));
    ++probe_.round;
    const Case item = round.one_way_bytes > 0 ? transfer_for(round) : all_reduce_for(round);
    // A communicator holds memory on a GPU, so only one that is needed again is kept.
    if (item.partition->groups != std::exchange(connected_, item.partition->groups))
      rank_.free_groups();
    if (round.groups.empty()) return std::nullopt;
    rank_.settings = settings_;
    if (round.one_way_bytes > 0) {
      // The fastest sample counts, so the first needs no warm-up.
      rank_.settings.timing = Timing::kIsolated;
      rank_.settings.iters = round.samples;
      rank_.settings.warmup = 0;
    }
    return runner_.run(item);
  }

  std::vector<Measurement> run(const HealthRound& round) override {
    Result result = next(round).value();
    std::vector<Measurement> measurements(round.groups.size());
    std::ranges::transform(result.groups, measurements.begin(), [&](const GroupResult& group) {
      const Times& times = group.figures.time_us;
      return Measurement{round.one_way_bytes > 0 && !round.takes_median ? times.min : times.median,
                         group.status == Status::kWrong};
    });
    const bool is_skipped = result.status == Status::kSkipped;
    const std::string reason = result.reason;
    trim_for_report(result);
    if (round.is_kept || result.status > Status::kSkipped) {
      recorder_->add(std::move(result));
    } else {
      recorder_->discard(result);
    }
    if (is_skipped) throw ProbeSkipped{reason};
    return measurements;
  }

  Duration elapsed() const override { return Clock::now() - start_; }
  void publish(Health so_far) override { recorder_->set_health(std::move(so_far)); }

 private:
  Case all_reduce_for(const HealthRound& round) const {
    Case item = probe_;
    item.partition = std::make_shared<Partition>(round.groups, rank_.control.size());
    return item;
  }

  // A broadcast between two ranks goes one way, and both ways can use one communicator.
  Case transfer_for(const HealthRound& round) const {
    Grouping lanes;
    for (const Group& ranks : round.groups) {
      const std::size_t half = ranks.size() / 2;
      for (std::size_t lane = 0; lane < half; ++lane)
        lanes.push_back({ranks[lane], ranks[half + lane]});
    }
    Case item = all_reduce_for(round);
    item.timed_groups = std::exchange(
        item.partition, std::make_shared<Partition>(std::move(lanes), rank_.control.size()));
    item.bytes = round.one_way_bytes;
    item.work = CollectiveSpec{.collective = Collective::kBroadcast,
                               .root = round.is_reversed ? 1 : 0,
                               .in_place = true,
                               .count = item.bytes / sizeof(float)};
    // Most faults in the data have no meaning in a broadcast. The all_reduce stages get them.
    if (item.terms.injection && item.terms.injection->kind != Injection::Kind::kSlow)
      item.terms.injection.reset();
    return item;
  }

  Case probe_;
  Rank& rank_;
  CaseRunner& runner_;
  Recorder* recorder_;
  const Settings settings_ = rank_.settings;
  const Clock::time_point start_ = rank_.heartbeat.read().started.value_or(Clock::now());
  Grouping connected_;
};

/// The last planned case is the probe, and the others run first on the whole job.
void check_health(HealthTerms terms, std::span<const Case> planned, Rank& rank, CaseRunner& runner,
                  Recorder* recorder) {
  if (recorder != nullptr) recorder->set_health({});
  std::vector<Result> whole_job;
  for (const Case& item : planned.first(planned.size() - 1)) {
    whole_job.push_back(runner.run(item));
    if (recorder != nullptr) recorder->add(whole_job.back());
  }
  Rounds rounds(planned.back(), rank, runner, recorder);
  if (recorder != nullptr) {
    terms.has_gpus = rank.device.gpu() != nullptr;
    terms.ranks_share_cpus = rank.ranks_wait_for_cpus;
    terms.idle_gpus = rank.idle_gpus;
    terms.began = std::chrono::system_clock::now() - rounds.elapsed();
    try {
      const HealthRequest request{rank.hosts, rank.fabric, planned.back(), std::move(terms)};
      const Health health = search_fleet(request, rounds, whole_job);
      recorder->warn(health.warnings);
      recorder->set_health(health);
    } catch (const ProbeSkipped& skip) {
      recorder->set_health({.summary = "the probe was skipped: " + skip.reason});
    }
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
  HealthTerms& terms = health.terms;
  const Duration budget = health.duration.value_or(health.budget);
  if (settings.timeout == 0s)
    settings.timeout = std::clamp<Duration>(budget / 2, 5s, Settings{}.timeout);
  settings.patience = (health.duration ? std::min<Duration>(budget, 30s) : budget) / 200;
  options.launch.vouches_for_hosts = true;
  terms.times_count = !options.launch.share_gpu;
  terms.keeps_testing = health.duration.has_value();
  // The rest of a budget is for the last round to end in, and the library to shut down in.
  terms.length = health.duration.value_or(budget - std::min<Duration>(budget / 5, 10s));
  JobKind job{.purpose = Purpose::kHealth,
              .budget = health.duration ? budget + kDurationOvertime + 6s : budget};
  if (!health.baseline.empty()) job.demands.insert(kBaselineDemand);
  std::erase_if(options.selection.limits, [&](const Limit& limit) {
    if (limit.stage.empty()) return false;
    terms.stage_limits.push_back(limit);
    job.demands.insert(limit.text);
    return true;
  });
  const auto bytes_or = [size = health.size, launch = options.launch](std::uint64_t on_cpus) {
    const bool has_gpus = plan_launch(launch, find_launcher()).device == DeviceKind::kCuda;
    return size.value_or(has_gpus ? 256 << 20 : on_cpus) / 4 * 4;
  };
  job.plan = [=](std::span<const std::string> hosts) {
    return expand({{Collective::kAllReduce}, {kSmallestProbeBytes, bytes_or(1 << 20)}}, hosts);
  };
  job.adaptive = [=, timing = settings.timing](auto /*hosts*/, const Platform& platform,
                                               bool is_first) {
    HealthTerms own = health.terms;
    if (is_first && !health.baseline.empty())
      own.baseline = read_baseline(health.baseline, platform, bytes_or(1 << 20), timing);
    own.largest_transfer = bytes_or(16 << 20);
    // An all_reduce needs the same memory in any group, so the planned cases cover that.
    return AdaptiveRun{[bytes = own.largest_transfer](const Rank&) { return bytes + (1 << 20); },
                       std::bind_front(check_health, own)};
  };
  return job;
}

}  // namespace collbench
