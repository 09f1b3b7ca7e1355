#include "verify/soak/soak.h"

#include <algorithm>

#include "reports/records/statistics.h"
#include "verify/run/schedule.h"
#include "verify/suites/suites.h"

namespace collbench {
namespace {

using Clock = std::chrono::steady_clock;

}  // namespace

using namespace std::chrono_literals;

std::optional<Soak::Drift> DriftMeter::add(const std::string& id, double time_us) {
  if (first_.size() < kWindow) first_.push_back(time_us);
  last_.push_back(time_us);
  if (last_.size() > kWindow) last_.pop_front();
  const auto window = static_cast<std::ptrdiff_t>(std::min(kWindow, ++count_ / 2));
  if (window == 0) return std::nullopt;
  return Soak::Drift{id, summarise({first_.begin(), first_.begin() + window}, false).median,
                     summarise({last_.end() - window, last_.end()}, false).median};
}

namespace {

std::uint64_t soak_bytes(const Rank& rank) {
  constexpr std::uint64_t kMostInFlight = 4;
  constexpr std::uint64_t kGuardsAndSlack = std::uint64_t{1} << 20;
  const std::uint64_t longest = longest_batch(1, rank.device.batch_bytes(), rank.settings);
  const std::uint64_t batched = std::min(rank.device.batch_bytes(), longest * kLargestDrawnBytes);
  return 2 * std::max(kMostInFlight * kLargestDrawnBytes, batched) + kGuardsAndSlack;
}

void run_soak(const SoakPlan& plan, const Case& reference, Rank& rank, CaseRunner& runner,
              Recorder* recorder) {
  enum class Next : std::uint8_t { kStop, kReference, kDrawn };
  const Clock::time_point start = Clock::now();
  const auto interval = std::min<std::chrono::nanoseconds>(plan.duration / 50, 10s);
  Clock::time_point reference_due = start;
  constexpr std::uint64_t kMostIdleCases = 100;
  DriftMeter drift;
  bool has_measured = false;
  for (std::uint64_t number = 0;; ++number) {
    // Rank 0's clock decides. However short the soak, it measures one case of each sort if it can.
    const Clock::time_point now = Clock::now();
    const bool is_over = now - start >= plan.duration;
    Next next = number == 0 || (now >= reference_due && !is_over) ? Next::kReference : Next::kDrawn;
    if (is_over && (has_measured || number > kMostIdleCases)) next = Next::kStop;
    next = unpack<Next>(rank.control.broadcast(pack(next)));
    if (next == Next::kStop) return;
    const Case item = next == Next::kReference ? reference : plan.draw(derive(rank.seed, number));
    if (runner.bytes_for(item) > soak_bytes(rank))
      throw std::logic_error(item.id() + " outgrew a soak's memory");
    Result result = runner.run(item);
    if (recorder == nullptr) continue;
    has_measured |= next == Next::kDrawn && result.status != Status::kSkipped;
    if (next == Next::kReference) {
      reference_due = Clock::now() + std::max<Clock::duration>(interval, 4 * (Clock::now() - now));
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

AdaptiveRun soak_campaign(SoakPlan plan) {
  return {soak_bytes, [plan = std::move(plan)](std::span<const Case> planned, Rank& rank,
                                               CaseRunner& runner, Recorder* recorder) {
            run_soak(plan, planned.front(), rank, runner, recorder);
          }};
}

}  // namespace collbench
