#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>

namespace collbench {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

/// Measures the time for which this process has not been suspended. It must be read every `kTick`,
/// as it takes a much longer gap between two readings for a suspension.
class RunningClock {
 public:
  static constexpr std::chrono::milliseconds kTick{100};

  explicit RunningClock(Clock::time_point now = Clock::now()) : last_(now) {}

  /// Since it was made. Any thread may call it.
  std::chrono::nanoseconds read(Clock::time_point now = Clock::now()) {
    const std::scoped_lock lock(mutex_);
    total_ += std::clamp<std::chrono::nanoseconds>(now - last_, {}, kTick * 3 / 2);
    last_ = std::max(last_, now);
    return total_;
  }

 private:
  std::mutex mutex_;
  Clock::time_point last_;
  std::chrono::nanoseconds total_ = {};
};

}  // namespace collbench
