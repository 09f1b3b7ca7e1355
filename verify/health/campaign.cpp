#include "verify/health/campaign.h"

#include <algorithm>
#include <deque>

#include "reports/records/statistics.h"

namespace collbench {
namespace {

using Clock = std::chrono::steady_clock;

/// One rank's part in the rounds. Rank 0 chooses each round's groups, and ends with none.
class Rounds {
 public:
  Rounds(const Case& probe, Rank& rank, CaseRunner& runner)
      : probe_(probe), rank_(rank), runner_(runner) {
    probe_.terms = {.skip_reason = probe.terms.skip_reason, .injection = probe.terms.injection};
  }

  std::optional<Result> next(const Grouping& chosen = {}) {
    rank_.heartbeat.enter("the choice of the next round");
    rank_.heartbeat.reach(rank_.ordinal() == 0 ? Stage::kWorking : Stage::kWaiting);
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

struct Skipped {
  std::string reason;
};

void lead(Rounds& rounds, const Case& probe, HealthTerms terms, Clock::duration length,
          const Rank& rank, Recorder& recorder, std::span<const Result> openers) {
  // Two ranks that land on one CPU take twice as long, and stay there for test after test.
  if (rank.ranks_wait_for_cpus && !terms.tolerance) terms.tolerance = 2;
  terms.idle_gpus = rank.idle_gpus;
  const Clock::time_point end = rank.heartbeat.read().started.value_or(Clock::now()) + length;
  std::deque<Clock::duration> latest = {{}};
  const auto test = [&](const Grouping& groups) {
    const Clock::time_point start = Clock::now();
    const Result result = rounds.next(groups).value();
    recorder.add(result);
    if (result.status == Status::kSkipped) throw Skipped{result.reason};
    latest.push_back(Clock::now() - start);
    if (latest.size() > 3) latest.pop_front();

    std::vector<Reading> readings(groups.size());
    std::ranges::transform(result.groups, readings.begin(), [](const GroupResult& group) {
      return Reading{group.figures.time_us.median, group.status == Status::kWrong};
    });
    return readings;
  };
  const auto affords = [&](int more) {
    return Clock::now() + more * std::ranges::max(latest) < end;
  };
  try {
    recorder.set_health(examine(
        rank.hosts, probe, terms,
        {test, affords, [&](const Health& so_far) { recorder.set_health(so_far); }}, openers));
  } catch (const Skipped& skipped) {
    recorder.set_health({.summary = "the probe was skipped: " + skipped.reason});
  }
  rounds.next();
}

}  // namespace

AdaptiveRun health_campaign(HealthTerms terms, std::chrono::nanoseconds length) {
  // An all_reduce needs the same memory in any group.
  return {[](const Rank& /*rank*/) { return std::uint64_t{0}; },
          [terms = std::move(terms), length](std::span<const Case> planned, Rank& rank,
                                             CaseRunner& runner, Recorder* recorder) {
            if (recorder != nullptr) recorder->set_health({});
            std::vector<Result> openers;
            for (const Case& item : planned.first(planned.size() - 1)) {
              openers.push_back(runner.run(item));
              if (recorder != nullptr) recorder->add(openers.back());
            }
            Rounds rounds(planned.back(), rank, runner);
            if (recorder != nullptr)
              return lead(rounds, planned.back(), terms, length, rank, *recorder, openers);
            while (rounds.next()) {
            }
          }};
}

}  // namespace collbench
