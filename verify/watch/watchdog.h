#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "kernels/base/alarm.h"
#include "reports/live/recorder.h"
#include "transports/launch/launch.h"
#include "transports/launch/muster.h"
#include "verify/watch/liaison.h"
#include "verify/watch/signals.h"

namespace collbench {

/// Owns this process's deadlines, and ends it when a run cannot go on: after a hang, a signal, a
/// lost process or a library's failure. Process 0's decides, writes the report and gives all the
/// exit code; the others decide only when it is out of reach. It calls no library, as any may be
/// stuck.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  struct Orders {
    std::chrono::nanoseconds timeout;
    std::optional<Clock::time_point> cutoff = {};  ///< When a budget ends the run.
    Recorder* recorder = nullptr;                  ///< Only in process 0.
    /// Writes the report of a run whose process 0 never came.
    std::function<void(const Interruption&)> stand_in = [](const Interruption&) {};
    std::function<int(int)> translate_code = std::identity{};
  };

  Watchdog(const Launch& launch, Orders orders);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// Of one of this process's ranks.
  Pulse& pulse(int rank) { return pulses_[rank % pulses_.size()]; }

  // These act on all of them.
  void enter(const std::string& phase, std::chrono::nanoseconds extra = {});
  void reach(Stage stage);

  /// `hosts` is by rank.
  void connect(PeerLinks links, std::vector<std::string> hosts);

  /// Any thread may call it.
  [[noreturn]] void fail(const std::exception& error, int rank);

  /// Call it when the library has shut down. It waits until all processes' have, finishes the
  /// report and returns the exit code, untranslated. `expected` stands where process 0 cannot be
  /// asked.
  int conclude(int expected);

 private:
  struct Standing {
    Presence presence;
    Clock::duration quiet;
  };

  void watch(const std::function<bool()>& is_over);
  void take_mail();
  Standing standing() const;
  std::optional<Interruption> find_trouble(int signal);
  std::optional<Interruption> find_stall();
  Interruption explain(Clock::duration patience);
  Interruption absence(const std::vector<int>& processes, const std::string& reason) const;
  std::string name_of_rank(int rank) const;
  void post(Interruption trouble);
  [[noreturn]] void end(Interruption trouble);
  int finish(const std::optional<Interruption>& trouble, int expected);
  int leave(const Interruption& trouble);

  bool is_first() const { return launcher_.process == 0; }
  bool has_leader() { return !is_first() && liaison_.channel().has(0); }

  Launcher launcher_;
  Orders orders_;
  std::vector<Pulse> pulses_;
  Liaison liaison_;
  Signals signals_;
  std::optional<Muster> muster_;  ///< While MPI starts.
  bool is_connected_ = false;
  bool is_asking_ = false;
  Clock::time_point next_question_;

  mutable std::mutex mutex_;  ///< For the next three.
  std::vector<std::string> hosts_;
  std::optional<PeerLinks> new_links_;
  std::optional<Interruption> posted_;

  std::optional<Alarm> saver_;
  std::jthread thread_;
};

}  // namespace collbench
