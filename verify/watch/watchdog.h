#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/alarm.h"
#include "base/clock.h"
#include "reports/live/recorder.h"
#include "transports/control/listener.h"
#include "transports/launch/file_heartbeat.h"
#include "verify/watch/exit_guard.h"
#include "verify/watch/failure_detector.h"
#include "verify/watch/signals.h"

namespace collbench {

/// Runs a FailureDetector on a thread of its own, and ends this process when a run cannot go on:
/// after a hang, a signal, a lost process or a library's failure. Process 0's writes the report and
/// gives all the exit code. It calls no library, as any may be stuck.
class Watchdog {
 public:
  struct Options {
    FailureDetector::Options detector;
    Launcher launcher = {};
    Recorder* recorder = nullptr;  ///< Only in process 0.
    /// One other process calls it when process 0 is lost, or if not `had_joined`, never came.
    std::function<void(const Interruption&, bool had_joined)> report_for_leader = {};
    /// Process 0 calls it before any other hears the status.
    std::function<void(ExitStatus)> record_status = [](ExitStatus) {};
    /// Gives the process's exit code.
    std::function<int(ExitStatus)> translate_code = [](ExitStatus status) { return status.code; };
  };

  explicit Watchdog(Options options);

  /// Of one of this process's ranks.
  Heartbeat& heartbeat(int rank) { return heartbeats_[rank % heartbeats_.size()]; }

  // These act on all of them.
  void enter(const std::string& phase, Duration extra = {});
  /// Enters a phase that is held to --init-timeout.
  void enter_start(const std::string& phase);
  void reach(CallStage stage);

  /// `hosts` is by rank.
  void connect(PeerLinks links, std::vector<std::string> hosts);

  /// Any thread may call it.
  [[noreturn]] void fail(const std::exception& error, int rank);

  /// Call it when the library has shut down. It waits until all processes' have, finishes the
  /// report and returns the status, untranslated. `expected` stands where process 0 cannot be
  /// asked.
  ExitStatus conclude(ExitStatus expected);

 private:
  void watch(const std::function<bool()>& is_over);
  FailureDetector::Inputs gather_inputs();
  void adopt_new_links();
  /// False if no link had an event.
  bool take_events(Duration timeout);
  void send(std::span<const int> peers, const WatchMessage& message);
  void post(Interruption failure);
  [[noreturn]] void end(const FailureDetector::End& ending);
  ExitStatus finish(const std::optional<Interruption>& trouble, ExitStatus expected);

  Options options_;
  std::vector<Heartbeat> heartbeats_;
  FailureDetector detector_;
  Channel channel_;
  Signals signals_;
  std::optional<FileHeartbeat> file_heartbeat_;  ///< While they meet in a library.

  std::mutex mutex_;  ///< For the next three.
  ProcessLayout layout_;
  std::optional<PeerLinks> new_links_;
  std::optional<Interruption> posted_;

  std::optional<Alarm> saver_;
  std::jthread thread_;
  ExitGuard exit_guard_;
};

}  // namespace collbench
