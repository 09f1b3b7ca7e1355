#pragma once

#include <functional>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "verify/watch/hang.h"

namespace collbench {

/// What watchdogs say to each other: the leader, in process 0, with every other. Nothing is sent
/// while a run makes progress.
struct WatchMessage {
  enum class Kind : std::uint8_t {
    kQuestion,  ///< Where are your ranks?
    kAnswer,
    kTrouble,
    kDone,
    kEnding,  ///< The report is being written, and the status will follow.
    kStatus,
  };

  Kind kind = Kind::kQuestion;
  std::vector<RankProgress> ranks = {};
  Interruption trouble = {};
  ExitStatus status = {};
};

void fields(auto& wire, Suspect& s) { wire(s.kind, s.ranks, s.hosts, s.reason); }
void fields(auto& wire, Interruption& i) {
  wire(i.verdict, i.reason, i.signal, i.suspects, i.source);
}
void fields(auto& wire, ExitStatus& s) { wire(s.code, s.source); }
void fields(auto& wire, WatchMessage& m) { wire(m.kind, m.ranks, m.trouble, m.status); }

/// A watchdog's decisions, from nothing but the events and times that it is given. The leader
/// decides; the others do only when it is out of reach.
class FailureDetector {
 public:
  /// Writing a report can hang too, on a dead file server or a pipe that nobody reads.
  static constexpr std::chrono::seconds kLongestReport{3};
  /// How much longer other processes wait, so that the leader can write the report before a
  /// launcher reacts to their exit by killing it.
  static constexpr std::chrono::milliseconds kHeadStart{1500};

  struct Options {
    ProcessLayout layout;
    Timeouts timeouts;
    std::string_view join_function = {};  ///< If the processes meet in a library's.
    std::optional<Duration> budget = {};  ///< Ends the run this long after its first calls.
    bool has_own_stderr = false;          ///< False if a launcher merges all processes' output.
  };

  /// What holds now, apart from messages and progress.
  struct Inputs {
    int signal = 0;
    std::optional<Interruption> failure = {};  ///< That one of this process's threads has met.
    // These three are a FileHeartbeat's.
    std::vector<int> missing = {};  ///< For `missing_after()`.
    bool is_any_late = false;
    bool is_start_aborted = false;
    /// Whether a peer's host has acknowledged all that was sent to it.
    std::function<bool(int process)> is_delivered = [](int) { return true; };
  };

  struct Send {
    std::vector<int> peers;
    WatchMessage message;
  };
  struct End {
    Interruption trouble;
    bool prints = false;           ///< Whether a process other than the leader gives the reason.
    bool replaces_leader = false;  ///< Whether it must report, as the leader is lost.
    bool aborts_start = false;     ///< Whether it tells those that are still joining.
  };
  /// Nothing, a message to send, the end of the run, or the status that the leader has given.
  using Action = std::variant<std::monostate, Send, End, ExitStatus>;

  FailureDetector(Options options, std::string host, Clock::time_point now);

  /// Call it every RunningClock::kTick. A much longer gap is a suspension, which only the budget
  /// counts.
  void observe(Clock::time_point now, std::span<const Heartbeat::Reading> ranks);
  void connect(std::span<const int> peers, std::vector<std::string> hosts);
  /// `message` is empty if it failed its checksum.
  void receive(int peer, std::optional<WatchMessage> message);
  void lose(int peer) { is_any_lost_ = peers_.at(peer).is_lost = true; }
  Action decide(const Inputs& inputs);

  const std::vector<RankProgress>& own_ranks() const { return own_ranks_; }
  Duration running_time() const { return now_; }
  Duration missing_after() const;
  bool is_leader() const { return options_.layout.process == 0; }
  bool has_joined_leader() const { return peers_.contains(0); }
  bool is_any_lost() const { return is_any_lost_; }
  bool are_all_done() const;
  /// Whether it has found trouble. If so, it will soon answer End or a status.
  bool is_ending() const { return trouble_.has_value(); }
  std::optional<ExitStatus> status() const { return status_; }

 private:
  struct Peer {
    std::optional<Duration> asked;  ///< Empty unless it owes an answer.
    std::optional<std::vector<RankProgress>> answer;
    bool is_done = false;
    bool is_lost = false;
  };

  std::optional<Interruption> find_trouble(const Inputs& inputs);
  std::optional<Interruption> find_missing(const Inputs& inputs);
  std::optional<Interruption> find_stall(const Inputs& inputs) const;
  Interruption explain(const Inputs& inputs, Duration silence) const;
  Interruption explain_cutoff(const Inputs& inputs) const;
  Action ask_peers();
  Action end(Interruption trouble, const Inputs& inputs);

  /// Peers that have owed an answer for `silence` count as silent.
  std::vector<ProcessStatus> statuses(const Inputs& inputs, Duration silence) const;
  bool is_any_silent(Duration silence) const;
  Duration quiet() const;
  bool is_suspicious() const;
  bool has_leader() const { return has_joined_leader() && !is_any_lost_; }

  Options options_;
  std::string host_;
  RunningClock clock_;
  Duration now_ = {};  ///< By `clock_`, as all times here are.
  Duration budget_left_ = Duration::max();
  Duration next_check_ = {};

  std::vector<RankProgress> own_ranks_;
  std::vector<std::uint64_t> changes_;  ///< Of each at the last reading.

  std::map<int, Peer> peers_;
  bool is_any_lost_ = false;
  bool is_leader_ending_ = false;
  bool is_backup_;  ///< Whether it speaks if the leader cannot.
  std::optional<int> damaged_sender_;
  std::optional<Interruption> peer_trouble_;
  std::optional<ExitStatus> status_;

  std::optional<Interruption> trouble_;
  Duration trouble_found_ = {};
};

}  // namespace collbench
