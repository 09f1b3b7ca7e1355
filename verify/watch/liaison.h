#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "base/running_clock.h"
#include "transports/control/channel.h"
#include "verify/watch/hang.h"

namespace collbench {

void fields(auto& wire, Suspect& s) { wire(s.kind, s.ranks, s.hosts, s.reason); }
void fields(auto& wire, Interruption& i) {
  wire(i.verdict, i.reason, i.signal, i.suspects, i.source);
}
void fields(auto& wire, ExitStatus& s) { wire(s.code, s.source); }

/// What a process answers when it is asked where its ranks are.
using Presence = std::vector<RankProgress>;

/// What watchdogs say to each other: process 0's with every other's. Nothing is sent while a run
/// makes progress. One thread at a time may use it.
class Liaison {
 public:
  using Clock = std::chrono::steady_clock;

  Liaison(int processes, RunningClock& clock, std::function<Presence()> own)
      : clock_(clock), own_(std::move(own)), peers_(processes) {}

  Channel& channel() { return channel_; }

  /// Takes in what has come, and answers questions. It returns after any event or at the deadline.
  void listen(Deadline deadline);
  /// Takes in all that has come, without waiting.
  void catch_up();

  /// Asks each peer that owes no answer where it is.
  void ask();
  void forget_answers();

  void tell_trouble(const Interruption& trouble);
  void tell_done();
  /// Says that the report is being written, and that the code will follow.
  void tell_ending();
  void tell_status(ExitStatus status);

  /// Peers that have owed an answer for `patience` count as silent.
  std::vector<Attendance> attendance(Clock::duration patience) const;
  bool is_any_silent(Clock::duration patience) const;
  bool is_any_lost() const { return is_any_lost_; }
  bool have_all_answered() const;
  bool are_all_done() const;

  const std::optional<Interruption>& trouble() const { return trouble_; }
  bool is_ending() const { return is_ending_; }
  std::optional<ExitStatus> status() const { return status_; }
  /// A peer from which a message came that failed its checksum.
  std::optional<int> damaged() const { return damaged_; }

 private:
  struct Peer {
    std::optional<Clock::duration> asked;  ///< By the running clock.
    std::optional<Presence> answer;
    bool is_done = false;
    bool is_lost = false;
  };

  /// False if none came by the deadline.
  bool take_events(Deadline deadline);
  void take(int process, const std::string& frame);
  bool is_silent(const Peer& peer, Clock::duration patience) const;
  void tell_all(const std::string& message);

  RunningClock& clock_;
  Channel channel_;
  std::function<Presence()> own_;
  std::vector<Peer> peers_;
  std::optional<Interruption> trouble_;
  std::optional<ExitStatus> status_;
  std::optional<int> damaged_;
  bool is_any_lost_ = false;
  bool is_ending_ = false;
};

}  // namespace collbench
