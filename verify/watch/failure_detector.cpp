#include "verify/watch/failure_detector.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kShortestSilence = 1s;
constexpr auto kForever = Duration::max();
/// A library may report a peer's death before its link is seen to close.
constexpr auto kLossDelay = 200ms;

bool blames_leader(const Interruption& trouble) {
  return trouble.verdict == Verdict::kTimeout && !trouble.suspects.empty() &&
         std::ranges::count(trouble.suspects.front().ranks, 0) > 0;
}

}  // namespace

FailureDetector::FailureDetector(Options options, std::string host, Clock::time_point now)
    : options_(std::move(options)),
      host_(std::move(host)),
      clock_(now),
      own_ranks_(options_.layout.ranks_per_process),
      changes_(options_.layout.ranks_per_process),
      is_backup_(options_.layout.process == 1) {}

void FailureDetector::observe(Clock::time_point now, std::span<const Heartbeat::Reading> ranks) {
  const Duration before = std::exchange(now_, clock_.read(now));
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const bool has_moved = std::exchange(changes_[i], ranks[i].changes) != ranks[i].changes;
    const Duration quiet = has_moved ? 0s : own_ranks_[i].quiet + (now_ - before);
    own_ranks_[i] = ranks[i].place;
    own_ranks_[i].quiet = quiet;
  }
  if (const auto started = ranks.front().started; started && options_.budget && is_leader())
    budget_left_ = *options_.budget - (now - *started);
}

void FailureDetector::connect(std::span<const int> peers, std::vector<std::string> hosts) {
  for (const int peer : peers) peers_[peer] = {};
  options_.layout.hosts = std::move(hosts);
}

void FailureDetector::receive(int peer, std::optional<WatchMessage> message) {
  using enum WatchMessage::Kind;
  Peer& sender = peers_.at(peer);
  if (!message) {
    damaged_sender_ = peer;
  } else if (message->kind == kAnswer) {
    sender.answer = std::move(message->ranks);
    sender.asked.reset();
  } else if (message->kind == kTrouble && !peer_trouble_) {
    peer_trouble_ = std::move(message->trouble);
  } else if (message->kind == kDone) {
    sender.is_done = true;
  } else if (message->kind == kEnding) {
    is_leader_ending_ = true;
  } else if (message->kind == kStatus) {
    status_ = message->status;
  }
}

FailureDetector::Action FailureDetector::decide(const Inputs& inputs) {
  if (status_) return *status_;
  if (trouble_) return end(*trouble_, inputs);
  // A message must not cost a look at every peer.
  const bool is_check_due = now_ >= next_check_;
  if (is_check_due) next_check_ = now_ + RunningClock::kTick;
  trouble_ = find_trouble(inputs);
  if (!trouble_ && is_check_due && is_suspicious()) trouble_ = find_stall(inputs);
  if (!trouble_) return is_check_due ? ask_peers() : Action();
  trouble_found_ = now_;
  // Even a silent leader is told: a launcher wakes a stopped one to end it, and that must not blame
  // those who gave up on it.
  if (has_leader()) return Send{{0}, {.kind = WatchMessage::Kind::kTrouble, .trouble = *trouble_}};
  return end(*trouble_, inputs);
}

std::optional<Interruption> FailureDetector::find_trouble(const Inputs& inputs) {
  // A signal may be the launcher's answer to a peer that gave up, and that peer has said why.
  if (peer_trouble_ && (inputs.signal == 0 || peer_trouble_->signal == 0)) return peer_trouble_;
  // A launcher that passes a signal on may kill some processes before others have heard it.
  if (inputs.signal != 0) {
    const std::string where =
        is_leader() ? "" : fmt::format(" to rank {} on {}", options_.layout.first_rank(), host_);
    return Interruption{
        Verdict::kIncomplete,
        fmt::format("signal {} came{} during {}", inputs.signal, where, own_ranks_[0].phase),
        inputs.signal};
  }
  if (damaged_sender_) return explain_damage(options_.layout, {&*damaged_sender_, 1});
  if (is_any_lost_) return explain(inputs, kForever);
  if (inputs.failure) return inputs.failure;
  if (budget_left_ <= 0s) return explain_cutoff(inputs);
  return find_missing(inputs);
}

std::optional<Interruption> FailureDetector::find_missing(const Inputs& inputs) {
  const ProcessLayout& layout = options_.layout;
  if (inputs.is_start_aborted && is_leader()) {
    return explain_absence(layout, std::vector{0},
                           fmt::format("the others gave up on rank 0, which had stopped in {}",
                                       options_.join_function));
  }
  // Its code must not outrank the code of the process that knows why, as srun gives the highest.
  if (inputs.is_start_aborted) return Interruption{Verdict::kError};
  const std::vector<int>& missing = inputs.missing;
  if (missing.empty()) return std::nullopt;
  // The first process that is present decides, and aborts the start for the others.
  is_backup_ =
      std::ranges::lower_bound(missing, layout.process) - missing.begin() == layout.process;
  if (!is_backup_) return std::nullopt;
  return explain_absence(
      layout, missing,
      fmt::format("{} of {} did not reach {}, or stopped in it, for {}", numbered("rank", missing),
                  layout.processes, options_.join_function,
                  readable_time(options_.timeouts.progress)));
}

std::optional<Interruption> FailureDetector::find_stall(const Inputs& inputs) const {
  const auto [timeout, init_timeout] = options_.timeouts;
  const Duration silence =
      std::max(kShortestSilence, timeout / 2) + (is_leader()         ? 0s
                                                 : is_leader_ending_ ? timeout + kLongestReport
                                                                     : kHeadStart);
  if (quiet() >= timeout && is_any_silent(silence))
    return explain(inputs, silence - 2 * RunningClock::kTick);
  // A process that has gone quiet is given the time to be named.
  const bool is_any_missing =
      inputs.is_any_late || is_any_silent(kShortestSilence) ||
      std::ranges::any_of(peers_, [](const auto& peer) { return !peer.second.answer; });
  if (has_leader() || is_any_missing) return std::nullopt;
  const std::vector<ProcessStatus> all = statuses(inputs, kForever);
  const Stall stall = stall_of(
      all, is_leader() ? options_.timeouts
                       : Timeouts{timeout + kHeadStart, init_timeout + timeout + kHeadStart});
  if (stall == Stall::kHang) return explain_hang(options_.layout, all, timeout);
  if (stall == Stall::kSlowStart) return explain_slow_start(options_.layout, all, init_timeout);
  return std::nullopt;
}

Interruption FailureDetector::explain(const Inputs& inputs, Duration silence) const {
  return explain_hang(options_.layout, statuses(inputs, silence), options_.timeouts.progress);
}

Interruption FailureDetector::explain_cutoff(const Inputs& inputs) const {
  // A call's allowance may reach past the budget, which must not hide a hang.
  std::vector<ProcessStatus> all = statuses(inputs, kShortestSilence);
  for (ProcessStatus& each : all) {
    for (RankProgress& place : each.ranks) place.allowance = {};
  }
  if (is_any_silent(kShortestSilence) || stall_of(all, options_.timeouts) == Stall::kHang)
    return explain(inputs, kShortestSilence);
  const RankProgress& own = own_ranks_.front();
  return {Verdict::kInconclusive, fmt::format("the budget ran out during {}{}", own.phase,
                                              own.is_connecting ? ", while it connected" : "")};
}

FailureDetector::Action FailureDetector::ask_peers() {
  const bool asks = is_suspicious();
  std::vector<int> asked;
  for (auto& [process, peer] : peers_) {
    if (!asks) peer.answer.reset();
    if (!asks || peer.asked) continue;
    peer.asked = now_;
    asked.push_back(process);
  }
  return asked.empty() ? Action() : Send{asked, {WatchMessage::Kind::kQuestion}};
}

FailureDetector::Action FailureDetector::end(Interruption trouble, const Inputs& inputs) {
  const Duration waited = now_ - trouble_found_;
  const bool is_error = trouble.verdict == Verdict::kError;
  if (is_leader()) {
    const bool is_unexplained =
        trouble.suspects.empty() && (is_error || trouble.verdict == Verdict::kTimeout);
    if (is_unexplained && is_any_lost_)
      trouble = explain(inputs, kForever);
    else if (is_unexplained && options_.layout.processes > 1 && waited < kLossDelay)
      return {};
    return End{.trouble = std::move(trouble), .aborts_start = true};
  }
  if (has_leader() && !blames_leader(trouble) && waited < kLongestReport + kLossDelay) return {};
  return End{.trouble = trouble,
             .prints = is_backup_ || options_.has_own_stderr || is_error,
             .replaces_leader = is_backup_ && blames_leader(trouble),
             .aborts_start = is_backup_ && !trouble.suspects.empty()};
}

std::vector<ProcessStatus> FailureDetector::statuses(const Inputs& inputs, Duration silence) const {
  using enum ProcessStatus::State;
  std::vector<ProcessStatus> all(options_.layout.processes);
  all[options_.layout.process] = {kPresent, own_ranks_};
  for (const auto& [process, peer] : peers_) {
    if (peer.is_lost) {
      all[process] = {kLost};
    } else if (peer.asked && now_ - *peer.asked >= silence) {
      all[process] = {inputs.is_delivered(process) ? kSilent : kUnreachable};
    } else if (peer.answer) {
      all[process] = {kPresent, *peer.answer};
    }
  }
  return all;
}

bool FailureDetector::is_any_silent(Duration silence) const {
  return std::ranges::any_of(peers_, [&](const auto& peer) {
    return peer.second.asked && now_ - *peer.second.asked >= silence;
  });
}

bool FailureDetector::are_all_done() const {
  return !is_any_lost_ &&
         std::ranges::all_of(peers_, [](const auto& peer) { return peer.second.is_done; });
}

Duration FailureDetector::missing_after() const {
  return std::max(options_.timeouts.progress, kShortestSilence) + (is_leader() ? 0s : kHeadStart);
}

Duration FailureDetector::quiet() const {
  return std::ranges::min(own_ranks_, {}, &RankProgress::quiet).quiet;
}

// Questions begin at half the timeout, so that by its end silence has lasted long enough to count.
bool FailureDetector::is_suspicious() const {
  return budget_left_ <= 2 * kShortestSilence ||
         quiet() >= std::min(options_.timeouts.progress, options_.timeouts.start) / 2;
}

}  // namespace collbench
