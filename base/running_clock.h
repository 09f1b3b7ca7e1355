#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>

namespace collbench {

/// Measures the time for which this process has not been suspended. It must be read every `kTick`,
/// as it takes a much longer gap between two readings for a suspension.
class RunningClock {
 public:
  static constexpr std::chrono::milliseconds kTick{100};

  /// Since it was made. Any thread may call it.
  std::chrono::nanoseconds read() {
    const std::scoped_lock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    total_ += std::min<std::chrono::nanoseconds>(now - last_, kTick * 3 / 2);
    last_ = now;
    return total_;
  }

 private:
  std::mutex mutex_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  std::chrono::nanoseconds total_ = {};
};

}  // namespace collbench
