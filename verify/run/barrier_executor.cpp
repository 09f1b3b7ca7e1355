// A barrier moves no data, so it is checked by when ranks enter and leave it. Timed calls can only
// show a fault when some rank happens to be late, so probes then make each member late in turn.

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/clock.h"
#include "verify/check/timeline.h"
#include "verify/run/executor.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;
using Time = Timeline::Time;

constexpr int kMostProbes = 32;
constexpr Time kShortestDelay = 2ms;
constexpr Time kLongestDelay = 8s;
/// The number of the mark before a batch's first call.
constexpr std::size_t kEntry = 1;

class BarrierExecutor final : public Executor {
 public:
  BarrierExecutor(Rank& rank, const Partition& partition)
      : rank_(rank),
        partition_(partition),
        group_(rank.group_in(partition_)),
        barrier_(group_ != nullptr ? group_->prepare({}) : nullptr) {}

  bool check(Batch /*done*/, PlannedBatch /*next*/) override {
    return !findings_.wrong_calls.empty();
  }

  Findings prepare(PlannedBatch /*next*/, bool /*was_any_wrong*/) override {
    return std::exchange(findings_, {});
  }

  Time run(Batch batch) override { return run(batch, {}); }

  RankSummary close(std::uint64_t rounds) override {
    if (!rank_.settings.check) return {};
    const Partition::Place place = partition_.places[rank_.ordinal()];
    const int probes = partition_.largest > 1 ? std::min(partition_.largest, kMostProbes) : 0;
    // A barrier that only takes its time must not look as if it waited.
    const Time first_delay =
        unpack<Time>(rank_.control.broadcast(pack(kShortestDelay + 8 * latency_)));
    Time delay = first_delay;
    int done = 0;
    while (done < probes && delay <= first_delay + kLongestDelay) {
      rank_.heartbeat.allow(delay);
      const int late = done * partition_.largest / probes;
      run({rounds++, 1}, group_ != nullptr && place.position == late ? delay : Time{});
      // On a busy machine the others may be late too, and then the probe has shown nothing.
      const bool told = rank_.ordinal() == 0 && others_waited_for(late, delay);
      if (unpack<bool>(rank_.control.broadcast(pack(told)))) {
        ++done;
      } else {
        delay *= 2;
      }
    }
    return {std::move(findings_), probes > 0 ? static_cast<double>(done) / partition_.largest : 1,
            done < probes ? "ranks were too unsteady to show that the barrier waits for a late one"
                          : ""};
  }

 private:
  Time run(Batch batch, Time delay) {
    Device& device = rank_.device;
    rank_.heartbeat.reach(CallStage::kCalling, batch);
    control_barrier();
    const auto start = Clock::now();
    rank_.control.broadcast({});
    device.mark();
    rank_.world_barrier();
    std::this_thread::sleep_for(delay);
    device.mark();
    for (int call = 0; call < batch.calls; ++call) {
      if (group_ != nullptr) barrier_->start({});
      device.mark();
    }
    if (group_ != nullptr) group_->wait();
    control_barrier();
    device.mark();
    const std::vector<Time> marks = device.take_marks();
    std::vector<std::vector<Time>> all = gather_values(rank_.control, marks);
    const Time interval = Clock::now() - start;
    Time slowest = {};
    for (const auto& of_rank : all)
      slowest = std::max(slowest, of_rank[kEntry + batch.calls] - of_rank[kEntry]);
    latency_ = batch.first == 0 ? slowest / batch.calls : std::min(latency_, slowest / batch.calls);
    timelines_.clear();
    for (std::vector<Time>& of_rank : all) timelines_.emplace_back(std::move(of_rank), interval);
    if (rank_.ordinal() == 0 && rank_.settings.check) judge(batch);
    return marks[kEntry + batch.calls] - marks[kEntry];
  }

  /// A barrier that does not depend on the one under test. It keeps the bounds tight.
  void control_barrier() const {
    rank_.control.gather({});
    rank_.control.broadcast({});
  }

  void judge(Batch batch) {
    for (const Group& ranks : partition_.groups) {
      std::vector<const Timeline*> members;
      for (const int rank : ranks) members.push_back(&timelines_[rank]);
      for (int call = 0; call < batch.calls; ++call) {
        if (const auto early = find_early_exit(members, kEntry + call))
          note(batch.first + call, ranks[early->left], ranks[early->awaited], early->lead);
        findings_.examined += members.size();
      }
    }
  }

  void note(std::uint64_t call, int left, int awaited, Time lead) {
    findings_.wrong_calls.push_back(call);
    const std::string actual =
        fmt::format("left at least {} us before rank {} arrived", lead / 1us, awaited);
    findings_.errors.push_back({.rank = left,
                                .host = rank_.hosts[left],
                                .kind = ErrorKind::kMissingContribution,
                                .source_rank = awaited,
                                .call = call,
                                .buffer = "none",
                                .wrong = 1,
                                .expected = "leaves after all have arrived",
                                .actual = actual,
                                .message = fmt::format("rank {} on {}: {} at the barrier", left,
                                                       rank_.hosts[left], actual)});
  }

  bool others_waited_for(int late, Time delay) const {
    return std::ranges::all_of(partition_.groups, [&](const Group& ranks) {
      if (ranks.size() < 2 || late >= std::ssize(ranks)) return true;
      const Time arrival = timelines_[ranks[late]].earliest(kEntry);
      return std::ranges::all_of(ranks, [&](int rank) {
        return rank == ranks[late] || timelines_[rank].latest(kEntry) + delay / 4 < arrival;
      });
    });
  }

  const Rank& rank_;
  const Partition& partition_;
  Communicator* group_;
  std::unique_ptr<Operation> barrier_;
  Time latency_ = {};                ///< On rank 0: of the slowest rank in the fastest batch.
  std::vector<Timeline> timelines_;  ///< On rank 0, of the last batch.
  Findings findings_;
};

}  // namespace

std::unique_ptr<Executor> make_barrier_executor(Rank& rank, const Partition& partition) {
  return std::make_unique<BarrierExecutor>(rank, partition);
}

}  // namespace collbench
