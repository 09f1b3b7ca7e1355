#include "verify/soak/soak.h"

#include <algorithm>

#include "reports/records/statistics.h"
#include "verify/run/schedule.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

std::uint64_t soak_bytes(const Rank& rank) {
  constexpr std::uint64_t kMostInFlight = 4;
  constexpr std::uint64_t kGuardsAndSlack = std::uint64_t{1} << 20;
  const std::uint64_t longest = longest_batch(1, rank.device.batch_bytes(), rank.settings);
  const std::uint64_t batched = std::min(rank.device.batch_bytes(), longest * kLargestDrawnBytes);
  return 2 * std::max(kMostInFlight * kLargestDrawnBytes, batched) + kGuardsAndSlack;
}

/// `draw` gives the same case for the same key on every rank. It is called from many threads.
void run_soak(Duration duration, const std::function<Case(std::uint64_t key)>& draw,
              const Case& reference, Rank& rank, CaseRunner& runner, Recorder* recorder) {
  enum class Next : std::uint8_t { kStop, kReference, kDrawn };
  const Clock::time_point start = Clock::now();
  const auto interval = std::min<Duration>(duration / 50, 10s);
  Clock::time_point reference_due = start;
  constexpr std::uint64_t kMostIdleCases = 100;
  DriftMeter drift;
  bool has_measured = false;
  for (std::uint64_t number = 0;; ++number) {
    // Rank 0's clock decides. However short the soak, it measures one case of each sort if it can.
    const Clock::time_point now = Clock::now();
    const bool is_over = now - start >= duration;
    Next next = number == 0 || (now >= reference_due && !is_over) ? Next::kReference : Next::kDrawn;
    if (is_over && (has_measured || number > kMostIdleCases)) next = Next::kStop;
    next = unpack<Next>(rank.control.broadcast(pack(next)));
    if (next == Next::kStop) return;
    const Case item = next == Next::kReference ? reference : draw(derive(rank.seed, number));
    if (runner.bytes_for(item) > soak_bytes(rank))
      throw std::logic_error(item.id() + " outgrew a soak's memory");
    Result result = runner.run(item);
    if (recorder == nullptr) continue;
    has_measured |= next == Next::kDrawn && result.status != Status::kSkipped;
    if (next == Next::kReference) {
      reference_due = Clock::now() + std::max<Duration>(interval, 4 * (Clock::now() - now));
      if (result.figures) recorder->set_drift(drift.add(result.id, result.figures->time_us.median));
      // A soak whose own cases were all skipped must not pass on this one.
      if (result.status == Status::kPass) {
        recorder->discard(result);
        continue;
      }
    }
    recorder->add(std::move(result));
  }
}

}  // namespace

std::optional<Soak::Drift> DriftMeter::add(const std::string& id, double time_us) {
  if (first_.size() < kWindow) first_.push_back(time_us);
  last_.push_back(time_us);
  if (last_.size() > kWindow) last_.pop_front();
  const auto window = static_cast<std::ptrdiff_t>(std::min(kWindow, ++count_ / 2));
  if (window == 0) return std::nullopt;
  return Soak::Drift{id, summarise({first_.begin(), first_.begin() + window}, false).median,
                     summarise({last_.end() - window, last_.end()}, false).median};
}

JobKind soak_job(Duration duration, const Selection& selection) {
  const auto adaptive = [=](std::span<const std::string> hosts, const Platform& platform,
                            bool /*is_first*/) {
    const auto draw = [=](std::uint64_t key) {
      Case item = drawn_case(key, hosts);
      while (!selection.includes(item)) item = drawn_case(key = derive(key, 0), hosts);
      item.terms.injection = selection.injection;
      apply_profile(selection.profile, platform, {&item, 1});
      return item;
    };
    return AdaptiveRun{soak_bytes,
                       [=](auto planned, Rank& rank, CaseRunner& runner, Recorder* recorder) {
                         run_soak(duration, draw, planned.front(), rank, runner, recorder);
                       }};
  };
  const auto sample = [](std::span<const std::string> hosts) {
    std::vector<Case> cases(2000);
    for (std::size_t key = 0; key < cases.size(); ++key) cases[key] = drawn_case(key, hosts);
    return cases;
  };
  return {[](auto hosts) { return std::vector{drift_case(hosts)}; }, Purpose::kSoak, adaptive,
          sample};
}

}  // namespace collbench
