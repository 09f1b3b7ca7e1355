#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace collbench {

/// Runs `action` on a thread of its own after `delay`, unless it is destroyed first. If the action
/// returns true, it runs again after the same delay.
class Alarm {
 public:
  Alarm(std::chrono::nanoseconds delay, std::function<bool()> action)
      : thread_([delay, action = std::move(action)](const std::stop_token& stop) {
          std::mutex mutex;
          std::condition_variable_any sleeper;
          std::unique_lock lock(mutex);
          do {
            // What this returns does not tell a stop from a timeout.
            sleeper.wait_for(lock, stop, delay, [] { return false; });
          } while (!stop.stop_requested() && action());
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace collbench
