#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/alarm.h"
#include "reports/live/recorder.h"
#include "transports/launch/file_heartbeat.h"
#include "transports/launch/launch.h"
#include "verify/watch/exit_guard.h"
#include "verify/watch/liaison.h"
#include "verify/watch/signals.h"

namespace collbench {

/// Owns this process's deadlines, and ends it when a run cannot go on: after a hang, a signal, a
/// lost process or a library's failure. Process 0's decides, writes the report and gives all the
/// exit code; the others decide only when it is out of reach. It calls no library, as any may be
/// stuck. Time in which the process is suspended counts towards no timeout.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  struct Orders {
    Timeouts timeouts;
    /// Ends the run this long after its first calls.
    std::optional<std::chrono::nanoseconds> budget = {};
    Recorder* recorder = nullptr;  ///< Only in process 0.
    /// One other process calls it when process 0 is lost, or if not `had_joined`, never came.
    std::function<void(const Interruption&, bool had_joined)> stand_in = [](const Interruption&,
                                                                            bool) {};
    /// Process 0 calls it before any other hears the status.
    std::function<void(ExitStatus)> record_status = [](ExitStatus) {};
    /// Gives the process's exit code.
    std::function<int(ExitStatus)> translate_code = [](ExitStatus status) { return status.code; };
  };

  Watchdog(const Launch& launch, Orders orders);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// Of one of this process's ranks.
  Heartbeat& heartbeat(int rank) { return heartbeats_[rank % heartbeats_.size()]; }

  // These act on all of them.
  void enter(const std::string& phase, std::chrono::nanoseconds extra = {});
  /// Enters a phase that is held to --init-timeout.
  void enter_start(const std::string& phase);
  void reach(Stage stage);

  /// `hosts` is by rank.
  void connect(PeerLinks links, std::vector<std::string> hosts);

  /// Any thread may call it.
  [[noreturn]] void fail(const std::exception& error, int rank);

  /// Call it when the library has shut down. It waits until all processes' have, finishes the
  /// report and returns the status, untranslated. `expected` stands where process 0 cannot be
  /// asked.
  ExitStatus conclude(ExitStatus expected);

 private:
  /// When a rank's progress was last seen, by the running clock.
  struct Sighting {
    std::uint64_t changes = 0;
    Clock::duration time = {};
  };

  void watch(const std::function<bool()>& is_over);
  void take_mail();
  Presence observe();
  std::vector<Attendance> attendance(Clock::duration patience);
  std::optional<Clock::time_point> cutoff() const;

  std::optional<Interruption> find_trouble(int signal);
  std::optional<Interruption> find_absentees();
  std::optional<Interruption> find_stall();
  Interruption explain(Clock::duration patience);
  Interruption explain_cutoff();
  Interruption absence(const std::vector<int>& processes, const std::string& reason) const;
  std::vector<std::string> hosts() const;
  std::string name_of_rank(int rank) const;

  void post(Interruption trouble);
  [[noreturn]] void end(Interruption trouble);
  ExitStatus finish(const std::optional<Interruption>& trouble, ExitStatus expected);
  ExitStatus leave(const Interruption& trouble);

  int process() const { return launch_.launcher.process; }
  bool is_first() const { return process() == 0; }
  bool has_leader() { return !is_first() && liaison_.channel().has(0); }

  Launch launch_;
  Orders orders_;
  RunningClock clock_;
  std::vector<Heartbeat> heartbeats_;
  std::vector<Sighting> sightings_;
  Liaison liaison_;
  Signals signals_;
  std::optional<FileHeartbeat> file_heartbeat_;  ///< While MPI starts.
  bool is_deputy_;                               ///< Whether it speaks if process 0 cannot.
  bool is_connected_ = false;
  bool is_asking_ = false;
  Clock::time_point next_question_;

  mutable std::mutex mutex_;  ///< For the next three.
  std::vector<std::string> hosts_;
  std::optional<PeerLinks> new_links_;
  std::optional<Interruption> posted_;

  std::optional<Alarm> saver_;
  std::jthread thread_;
  ExitGuard exit_guard_;
};

}  // namespace collbench
