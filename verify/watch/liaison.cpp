#include "verify/watch/liaison.h"

#include <algorithm>

#include "transports/control/checksum.h"
#include "transports/control/wire.h"

namespace collbench {
namespace {

enum class Topic : std::uint8_t { kQuestion, kAnswer, kTrouble, kDone, kEnding, kStatus };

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
    if (!message && !status_) is_any_lost_ = peers_[process].is_lost = true;
  }
  return !events.empty();
}

void Liaison::take(int process, const std::string& frame) {
  const std::optional<std::string> message = verify_checksum(frame).message;
  if (!message || message->empty()) {
    damaged_ = process;
    return;
  }
  Peer& peer = peers_[process];
  const std::string_view body = std::string_view(*message).substr(sizeof(Topic));
  switch (unpack<Topic>(*message)) {
    case Topic::kQuestion:
      return channel_.send(process, with_checksum(pack(Topic::kAnswer) + pack(own_())));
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
    case Topic::kStatus:
      status_ = unpack<ExitStatus>(body);
  }
}

void Liaison::ask() {
  for (int process = 0; process < std::ssize(peers_); ++process) {
    if (!channel_.has(process) || peers_[process].asked) continue;
    peers_[process].asked = clock_.read();
    channel_.send(process, with_checksum(pack(Topic::kQuestion)));
  }
}

void Liaison::forget_answers() {
  for (Peer& peer : peers_) peer.answer.reset();
}

void Liaison::tell_all(const std::string& message) {
  const std::string frame = with_checksum(message);
  for (int process = 0; process < std::ssize(peers_); ++process) {
    if (channel_.has(process)) channel_.send(process, frame);
  }
}

void Liaison::tell_trouble(const Interruption& trouble) {
  tell_all(pack(Topic::kTrouble) + pack(trouble));
}
void Liaison::tell_done() { tell_all(pack(Topic::kDone)); }
void Liaison::tell_ending() { tell_all(pack(Topic::kEnding)); }
void Liaison::tell_status(ExitStatus status) { tell_all(pack(Topic::kStatus) + pack(status)); }

bool Liaison::is_silent(const Peer& peer, Clock::duration patience) const {
  return peer.asked && clock_.read() - *peer.asked >= patience;
}

std::vector<Attendance> Liaison::attendance(Clock::duration patience) const {
  using enum Attendance::State;
  std::vector<Attendance> all(peers_.size());
  for (int process = 0; process < std::ssize(peers_); ++process) {
    const Peer& peer = peers_[process];
    if (peer.is_lost) {
      all[process] = {kLost};
    } else if (is_silent(peer, patience)) {
      all[process] = {channel_.is_delivered(process) ? kSilent : kUnreachable};
    } else if (peer.answer) {
      all[process] = {kPresent, *peer.answer};
    }
  }
  return all;
}

bool Liaison::is_any_silent(Clock::duration patience) const {
  return std::ranges::any_of(peers_, [&](const Peer& peer) { return is_silent(peer, patience); });
}

bool Liaison::have_all_answered() const {
  for (int process = 0; process < std::ssize(peers_); ++process) {
    if (channel_.has(process) && !peers_[process].answer) return false;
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
