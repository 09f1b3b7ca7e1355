#pragma once

#include <cstdint>
#include <span>

#include "base/clock.h"
#include "verify/check/findings.h"
#include "verify/plan/settings.h"
#include "verify/program/program.h"

namespace collbench {

/// How many calls of `bytes` make a sample, on a device whose batches may have `batch_bytes`.
int longest_batch(std::uint64_t bytes, std::uint64_t batch_bytes, const Settings& settings);

/// Decides how long each batch of a case is, and when there have been enough.
class Schedule {
 public:
  /// Numbers of calls are rounded up to multiples of the program's `calls_together`, as `longest`
  /// is.
  Schedule(const Program& program, const Settings& settings, int longest);

  /// The batch after the last one given; empty at the end. `samples` has a time for each timed
  /// batch so far. The first answer does not depend on the arguments.
  PlannedBatch next(std::span<const double> samples, Duration since_start);

  std::uint64_t warmup_calls() const { return warmup_calls_; }
  std::uint64_t timed_calls() const { return timed_calls_; }

 private:
  int batch_towards(std::uint64_t wanted, std::uint64_t done) const;
  int warmup_batch(Duration since_start) const;
  int timed_batch(std::span<const double> samples, Duration since_start) const;

  const Program& program_;
  const Settings& settings_;
  int longest_;
  int step_;
  int batches_ = 0;
  int probes_ = 0;
  std::uint64_t warmup_calls_ = 0;
  std::uint64_t timed_calls_ = 0;
  Duration warmup_time_ = {};
};

}  // namespace collbench
