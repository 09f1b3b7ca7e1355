#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <tuple>

#include "verify/check/findings.h"

namespace collbench {

/// What a rank does with a batch, in order. Other phases have only the first and the last.
enum class Stage : std::uint8_t { kWorking, kLiningUp, kCalling, kTimed, kChecking, kWaiting };

struct Whereabouts {
  std::uint64_t phase_number = 0;
  std::string phase = "start-up";
  Batch batch = {};
  Stage stage = Stage::kWorking;

  /// Every rank goes through the same phases, so this says which is ahead.
  auto progress() const { return std::tuple(phase_number, batch.first, stage); }
};

void fields(auto& wire, Whereabouts& w) { wire(w.phase_number, w.phase, w.batch, w.stage); }

/// Where one rank is, for the watchdog's thread to read. Each change counts as progress.
class alignas(64) Pulse {
 public:
  using Clock = std::chrono::steady_clock;

  struct Reading {
    Whereabouts place = {};
    Clock::time_point since = Clock::now();
    std::chrono::nanoseconds allowance = {};  ///< On top of the timeout.
    bool is_connecting = false;
  };

  void enter(std::string phase) {
    const std::scoped_lock lock(mutex_);
    reading_ = {{reading_.place.phase_number + 1, std::move(phase)}};
  }

  void reach(Stage stage, Batch batch = {}) {
    const std::scoped_lock lock(mutex_);
    reading_.place.stage = stage;
    reading_.place.batch = batch;
    reading_.since = Clock::now();
  }

  /// Until the next phase, each step may take at least this much longer than the timeout.
  void allow(std::chrono::nanoseconds extra) {
    const std::scoped_lock lock(mutex_);
    reading_.allowance = std::max(reading_.allowance, extra);
    reading_.since = Clock::now();
  }

  /// While it is set, the rank is held to --init-timeout. The next phase clears it.
  void set_connecting(bool is_connecting) {
    const std::scoped_lock lock(mutex_);
    reading_.is_connecting = is_connecting;
    reading_.since = Clock::now();
  }

  Reading read() const {
    const std::scoped_lock lock(mutex_);
    return reading_;
  }

 private:
  mutable std::mutex mutex_;
  Reading reading_;
};

/// The time that moving `bytes` may take on the slowest link that is not taken for a hang.
inline std::chrono::nanoseconds allowance_for(std::uint64_t bytes) {
  constexpr std::uint64_t kSlowestBytesPerSecond = 10'000'000;
  return std::chrono::milliseconds(bytes / (kSlowestBytesPerSecond / 1000));
}

}  // namespace collbench
