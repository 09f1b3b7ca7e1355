#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "base/clock.h"
#include "verify/check/findings.h"

namespace collbench {

/// What a rank does with a batch, in order. Other phases have only the first and the last.
enum class CallStage : std::uint8_t { kWorking, kLiningUp, kCalling, kTimed, kChecking, kWaiting };

struct RankProgress {
  std::uint64_t phase_number = 0;
  std::string phase = "start-up";
  Batch batch = {};
  CallStage stage = CallStage::kWorking;
  bool is_connecting = false;
  Duration allowance = {};  ///< On top of the timeout.
  Duration quiet = {};      ///< Since its last progress, by its watchdog's clock.

  /// Every rank goes through the same phases, so this says which is ahead.
  auto progress() const { return std::tuple(phase_number, batch.first, stage); }
};

void fields(auto& wire, RankProgress& w) {
  wire(w.phase_number, w.phase, w.batch, w.stage, w.is_connecting, w.allowance, w.quiet);
}

/// Where one rank is, for the watchdog's thread to read. Each change counts as progress.
class alignas(64) Heartbeat {
 public:
  struct Reading {
    RankProgress place = {};
    std::uint64_t changes = 0;
    /// When its first batch of calls ended, and with it the start of the run.
    std::optional<Clock::time_point> started = {};
  };

  /// While it lives, the rank counts as connecting.
  class Connecting {
   public:
    explicit Connecting(Heartbeat& heartbeat)
        : heartbeat_(heartbeat), was_connecting_(heartbeat.read().place.is_connecting) {
      heartbeat.set_connecting(true);
    }
    Connecting(const Connecting&) = delete;
    Connecting& operator=(const Connecting&) = delete;
    ~Connecting() { heartbeat_.set_connecting(was_connecting_); }

   private:
    Heartbeat& heartbeat_;
    bool was_connecting_;
  };

  void enter(std::string phase, bool is_connecting = false) {
    const std::scoped_lock lock(mutex_);
    reading_.place = {.phase_number = reading_.place.phase_number + 1,
                      .phase = std::move(phase),
                      .is_connecting = is_connecting};
    ++reading_.changes;
  }

  void reach(CallStage stage, Batch batch = {}) {
    const std::scoped_lock lock(mutex_);
    reading_.place.stage = stage;
    reading_.place.batch = batch;
    if (stage == CallStage::kTimed && !reading_.started) reading_.started = Clock::now();
    ++reading_.changes;
  }

  /// Until the next phase, each step may take at least this much longer than the timeout.
  void allow(Duration extra) {
    const std::scoped_lock lock(mutex_);
    reading_.place.allowance = std::max(reading_.place.allowance, extra);
    ++reading_.changes;
  }

  /// While it is set on any rank, the run is held to --init-timeout. The next phase clears it.
  void set_connecting(bool is_connecting) {
    const std::scoped_lock lock(mutex_);
    reading_.place.is_connecting = is_connecting;
    ++reading_.changes;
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
inline Duration allowance_for(std::uint64_t bytes) {
  constexpr std::uint64_t kSlowestBytesPerSecond = 10'000'000;
  return std::chrono::milliseconds(bytes / (kSlowestBytesPerSecond / 1000));
}

}  // namespace collbench
