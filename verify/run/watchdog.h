#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

#include "reports/live/recorder.h"

namespace collbench {

/// Owns this process's one deadline, and ends the process, report first, when a run cannot go on:
/// after a hang, a signal or a library's failure. It calls no library, since any may be stuck.
class Watchdog {
 public:
  /// `recorder` is null in every process but the first.
  Watchdog(std::chrono::nanoseconds timeout, Recorder* recorder);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// Names what the process is doing, for the message. It counts as progress.
  void enter(std::string phase);

  /// Notes progress. The next may take the timeout plus `extra`.
  void beat(std::chrono::nanoseconds extra = {});

  /// The time that moving `bytes` may take on the slowest link that is not taken for a hang.
  static std::chrono::nanoseconds allowance(std::uint64_t bytes);

  [[noreturn]] void abort(const Interruption& interruption);

  /// From now on the verdict stands, and a library that hangs as it shuts down only delays it.
  void settle(int exit_code);

 private:
  using Clock = std::chrono::steady_clock;

  void watch(const std::stop_token& stop);

  std::chrono::nanoseconds timeout_;
  Recorder* recorder_;
  std::atomic<Clock::time_point> deadline_;
  std::atomic<int> settled_code_ = -1;
  std::mutex mutex_;
  std::string phase_ = "start-up";
  std::mutex abort_mutex_;
  std::jthread thread_;
};

}  // namespace collbench
