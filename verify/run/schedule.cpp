#include "verify/run/schedule.h"

#include <algorithm>
#include <bit>

#include "reports/records/statistics.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

// The rule where the user gives no numbers.
constexpr std::uint64_t kWarmupCalls = 5;
constexpr auto kWarmupBudget = 10ms;
constexpr auto kBudget = 50ms;
constexpr std::size_t kFewestSamples = 5;
constexpr std::size_t kMostSamples = 1000;
constexpr double kSteady = 0.02;

constexpr int kProbes = 3;

bool is_steady(std::span<const double> samples, Timing timing) {
  // A 99th percentile needs more samples than a median. Looking only as they double keeps it cheap.
  const std::size_t first_look = timing == Timing::kIsolated ? 250 : 20;
  return samples.size() % first_look == 0 && std::has_single_bit(samples.size() / first_look) &&
         median_uncertainty({samples.begin(), samples.end()}) <= kSteady;
}

}  // namespace

int longest_batch(std::uint64_t bytes, std::uint64_t batch_bytes, const Settings& settings) {
  if (settings.timing == Timing::kIsolated) return 1;
  const std::uint64_t most = std::min(settings.batch_calls, settings.iters.value_or(kMostCalls));
  return static_cast<int>(
      std::clamp<std::uint64_t>(batch_bytes / std::max<std::uint64_t>(bytes, 1), 1, most));
}

Schedule::Schedule(const Program& program, const Settings& settings, int longest)
    : program_(program), settings_(settings), longest_(longest), step_(program.calls_together) {
  if (settings.warmup != 0 || !settings.iters || program.has_barrier()) return;
  // It takes three batches to rewrite an input twice. They still have calls back to back.
  const auto third = static_cast<int>((*settings.iters + 2) / 3 + step_ - 1) / step_;
  longest_ = std::min(longest_, std::max(third, 2) * step_);
}

int Schedule::batch_towards(std::uint64_t wanted, std::uint64_t done) const {
  if (done >= wanted) return 0;
  // Batches of like length, as a short last one would read slower than the rest.
  const std::uint64_t steps = (wanted - done + step_ - 1) / step_;
  const std::uint64_t most = longest_ / step_;
  const std::uint64_t batches = (steps + most - 1) / most;
  return static_cast<int>((steps + batches - 1) / batches) * step_;
}

int Schedule::warmup_batch(Duration since_start) const {
  // The first call, in which a library may connect, is made alone. It is never a graph's replay.
  if (warmup_calls_ == 0) return settings_.warmup != 0 || program_.graph ? step_ : 0;
  if (settings_.warmup) return batch_towards(*settings_.warmup, warmup_calls_);
  return warmup_calls_ < kWarmupCalls && since_start < kWarmupBudget ? longest_ : 0;
}

int Schedule::timed_batch(std::span<const double> samples, Duration since_start) const {
  if (settings_.iters) return batch_towards(*settings_.iters, timed_calls_);
  if (!samples.empty() && since_start - warmup_time_ >= settings_.patience) return 0;
  if (samples.size() < kFewestSamples) return longest_;
  const bool enough = samples.size() >= kMostSamples || since_start - warmup_time_ >= kBudget ||
                      is_steady(samples, settings_.timing);
  return enough ? 0 : longest_;
}

PlannedBatch Schedule::next(std::span<const double> samples, Duration since_start) {
  using Role = PlannedBatch::Role;
  const std::uint64_t first = warmup_calls_ + timed_calls_ + probes_ * step_;
  const bool is_second = batches_++ == 1;
  if (timed_calls_ == 0) {
    warmup_time_ = since_start;
    if (const int calls = warmup_batch(since_start); calls > 0) {
      warmup_calls_ += calls;
      return {{first, calls}, Role::kWarmup, is_second};
    }
  }
  if (const int calls = probes_ > 0 ? 0 : timed_batch(samples, since_start); calls > 0) {
    timed_calls_ += calls;
    // Later rewrites show up a library that keeps old copies only once it is warm. Without --iters,
    // the last batch is not known ahead.
    const bool is_late = samples.size() + 1 == kFewestSamples ||
                         (settings_.iters && timed_calls_ >= *settings_.iters);
    return {{first, calls}, Role::kTimed, is_second || is_late};
  }
  if (!settings_.check || probes_ == kProbes ||
      warmup_calls_ + timed_calls_ >= program_.calls_to_show_unwritten)
    return {{first, 0}};
  ++probes_;
  return {{first, step_}, Role::kProbe};
}

}  // namespace collbench
