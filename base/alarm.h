#pragma once

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/clock.h"

namespace collbench {

/// Runs `action` on a thread of its own after `delay`, unless it is destroyed first. If the action
/// returns true, it runs again after the same delay. Time in which the process is suspended does
/// not count.
class Alarm {
 public:
  Alarm(Duration delay, std::function<bool()> action)
      : thread_([delay, action = std::move(action)](const std::stop_token& stop) {
          std::mutex mutex;
          std::condition_variable_any sleeper;
          std::unique_lock lock(mutex);
          do {
            RunningClock clock;
            for (auto left = delay; left.count() > 0 && !stop.stop_requested();
                 left = delay - clock.read()) {
              sleeper.wait_for(lock, stop, std::min<Duration>(left, RunningClock::kTick),
                               [] { return false; });
            }
          } while (!stop.stop_requested() && action());
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace collbench
