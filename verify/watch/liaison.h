#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "transports/control/channel.h"
#include "verify/watch/hang.h"

namespace collbench {

/// What a process answers when it is asked where it is.
struct Presence {
  std::vector<Whereabouts> ranks = {};
  bool is_overdue = false;
};

/// What watchdogs say to each other: process 0's with every other's. Nothing is sent while a run
/// makes progress. One thread at a time may use it.
class Liaison {
 public:
  using Clock = std::chrono::steady_clock;

  Liaison(int processes, std::function<Presence()> own) : own_(std::move(own)), peers_(processes) {}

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
  void tell_code(int code);

  /// Peers that have owed an answer for `patience` count as silent.
  std::vector<Attendance> attendance(Clock::duration patience) const;
  bool is_any_silent(Clock::duration patience) const;
  bool is_any_lost() const { return is_any_lost_; }
  bool are_all_overdue() const;
  bool are_all_done() const;

  const std::optional<Interruption>& trouble() const { return trouble_; }
  bool is_ending() const { return is_ending_; }
  std::optional<int> code() const { return code_; }

 private:
  struct Peer {
    std::optional<Clock::time_point> asked;
    std::optional<Presence> answer;
    bool is_done = false;
    bool is_lost = false;
  };

  /// False if none came by the deadline.
  bool take_events(Deadline deadline);
  void take(int process, const std::string& message);
  void tell_all(const std::string& message);

  Channel channel_;
  std::function<Presence()> own_;
  std::vector<Peer> peers_;
  std::optional<Interruption> trouble_;
  std::optional<int> code_;
  bool is_any_lost_ = false;
  bool is_ending_ = false;
};

}  // namespace collbench
