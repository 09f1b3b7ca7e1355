#include "verify/watch/liaison.h"

#include <algorithm>

#include "transports/control/wire.h"

namespace collbench {

void fields(auto& wire, Presence& p) { wire(p.ranks, p.is_overdue); }
void fields(auto& wire, Suspect& s) { wire(s.kind, s.ranks, s.hosts, s.reason); }
void fields(auto& wire, Interruption& i) { wire(i.verdict, i.reason, i.signal, i.suspects); }

namespace {

enum class Topic : std::uint8_t { kQuestion, kAnswer, kTrouble, kDone, kEnding, kCode };

}  // namespace

void Liaison::listen(Deadline deadline) {
  // After a loss, another peer may have said why.
  if (take_events(deadline) && is_any_lost_) catch_up();
}

void Liaison::catch_up() {
  while (take_events(Clock::now())) {
  }
}

bool Liaison::take_events(Deadline deadline) {
  const std::vector<Channel::Event> events = channel_.wait(deadline);
  for (const auto& [process, message] : events) {
    if (message && !message->empty()) take(process, *message);
    if (!message && !code_) is_any_lost_ = peers_[process].is_lost = true;
  }
  return !events.empty();
}

void Liaison::take(int process, const std::string& message) {
  Peer& peer = peers_[process];
  const std::string_view body = std::string_view(message).substr(sizeof(Topic));
  switch (unpack<Topic>(message)) {
    case Topic::kQuestion:
      return channel_.send(process, pack(Topic::kAnswer) + pack(own_()));
    case Topic::kAnswer:
      peer.answer = unpack<Presence>(body);
      return peer.asked.reset();
    case Topic::kTrouble:
      if (!trouble_) trouble_ = unpack<Interruption>(body);
      return;
    case Topic::kDone:
      peer.is_done = true;
      return;
    case Topic::kEnding:
      is_ending_ = true;
      return;
    case Topic::kCode:
      code_ = unpack<int>(body);
  }
}

void Liaison::ask() {
  for (int process = 0; process < std::ssize(peers_); ++process) {
    if (!channel_.has(process) || peers_[process].asked) continue;
    peers_[process].asked = Clock::now();
    channel_.send(process, pack(Topic::kQuestion));
  }
}

void Liaison::forget_answers() {
  for (Peer& peer : peers_) peer.answer.reset();
}

void Liaison::tell_all(const std::string& message) {
  for (int process = 0; process < std::ssize(peers_); ++process) {
    if (channel_.has(process)) channel_.send(process, message);
  }
}

void Liaison::tell_trouble(const Interruption& trouble) {
  tell_all(pack(Topic::kTrouble) + pack(trouble));
}
void Liaison::tell_done() { tell_all(pack(Topic::kDone)); }
void Liaison::tell_ending() { tell_all(pack(Topic::kEnding)); }
void Liaison::tell_code(int code) { tell_all(pack(Topic::kCode) + pack(code)); }

std::vector<Attendance> Liaison::attendance(Clock::duration patience) const {
  using enum Attendance::State;
  std::vector<Attendance> all(peers_.size());
  for (int process = 0; process < std::ssize(peers_); ++process) {
    const Peer& peer = peers_[process];
    if (peer.is_lost) {
      all[process] = {kLost};
    } else if (peer.asked && Clock::now() - *peer.asked >= patience) {
      all[process] = {channel_.is_delivered(process) ? kSilent : kUnreachable};
    } else if (peer.answer) {
      all[process] = {kPresent, peer.answer->ranks};
    }
  }
  return all;
}

bool Liaison::is_any_silent(Clock::duration patience) const {
  return std::ranges::any_of(peers_, [&](const Peer& peer) {
    return peer.asked && Clock::now() - *peer.asked >= patience;
  });
}

bool Liaison::are_all_overdue() const {
  for (int process = 0; process < std::ssize(peers_); ++process) {
    const std::optional<Presence>& answer = peers_[process].answer;
    if (channel_.has(process) && !(answer && answer->is_overdue)) return false;
  }
  return true;
}

bool Liaison::are_all_done() const {
  for (int process = 0; process < std::ssize(peers_); ++process) {
    if (channel_.has(process) && !peers_[process].is_done) return false;
  }
  return true;
}

}  // namespace collbench
