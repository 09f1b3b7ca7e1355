#include "verify/watch/watchdog.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/machine.h"
#include "transports/control/checksum.h"
#include "transports/control/control.h"

namespace collbench {
namespace {

constexpr std::size_t kLongestWatchMessage = std::size_t{1} << 20;
constexpr std::chrono::milliseconds kIdleSaveDelay{800};

}  // namespace

Watchdog::Watchdog(Options options)
    : options_(std::move(options)),
      heartbeats_(options_.detector.layout.ranks_per_process),
      detector_(options_.detector, host_name(), Clock::now()),
      channel_(kLongestWatchMessage),
      signals_(channel_),
      layout_(options_.detector.layout),
      exit_guard_(layout_.ranks_per_process, [this] {
        fail(std::runtime_error("a library called exit()"), layout_.first_rank());
      }) {
  const auto [timeout, init_timeout] = options_.detector.timeouts;
  if (!options_.detector.join_function.empty())
    file_heartbeat_.emplace(options_.launcher, std::min(timeout, init_timeout));
  if (options_.recorder != nullptr) {
    saver_.emplace(RunningClock::kTick, [this] {
      try {
        options_.recorder->save_after(kIdleSaveDelay);
        return true;
      } catch (const std::exception& error) {
        post({Verdict::kError, error.what()});
        return false;
      }
    });
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { channel_.wake(); });
    watch([&] { return stop.stop_requested(); });
  });
}

void Watchdog::enter(const std::string& phase, Duration extra) {
  for (Heartbeat& heartbeat : heartbeats_) {
    heartbeat.enter(phase);
    heartbeat.allow(extra);
  }
}

void Watchdog::enter_start(const std::string& phase) {
  for (Heartbeat& heartbeat : heartbeats_) heartbeat.enter(phase, true);
}

void Watchdog::reach(CallStage stage) {
  for (Heartbeat& heartbeat : heartbeats_) heartbeat.reach(stage);
}

void Watchdog::connect(PeerLinks links, std::vector<std::string> hosts) {
  const std::scoped_lock lock(mutex_);
  layout_.hosts = std::move(hosts);
  new_links_ = std::move(links);
  channel_.wake();
}

void Watchdog::post(Interruption failure) {
  const std::scoped_lock lock(mutex_);
  if (!posted_) posted_ = std::move(failure);
  channel_.wake();
}

void Watchdog::fail(const std::exception& error, int rank) {
  std::unique_lock lock(mutex_);
  const ProcessLayout layout = layout_;
  lock.unlock();
  if (const auto* const lost = dynamic_cast<const LostContact*>(&error)) {
    post(explain_absence(
        layout, lost->processes(),
        fmt::format("{}, during {}", error.what(), heartbeat(rank).read().place.phase)));
  } else if (const auto* const damage = dynamic_cast<const DamagedMessage*>(&error)) {
    post(explain_damage(layout, damage->senders()));
  } else {
    post({.verdict = Verdict::kError,
          .reason = fmt::format("rank {} on {}: {:.4000}", rank, host_name(), error.what()),
          .source = source_of(error)});
  }
  while (true) pause();
}

void Watchdog::watch(const std::function<bool()>& is_over) {
  // Once trouble has been found, only the end of the process ends the watch.
  const auto may_return = [&] { return !detector_.is_ending() && is_over(); };
  while (!may_return()) {
    const FailureDetector::Inputs inputs = gather_inputs();
    if (may_return()) return;
    const FailureDetector::Action action = detector_.decide(inputs);
    if (const auto* const status = std::get_if<ExitStatus>(&action))
      _exit(options_.translate_code(*status));
    if (const auto* const ending = std::get_if<FailureDetector::End>(&action)) end(*ending);
    if (const auto* const out = std::get_if<FailureDetector::Send>(&action))
      send(out->peers, out->message);
  }
}

FailureDetector::Inputs Watchdog::gather_inputs() {
  take_events(RunningClock::kTick);
  FailureDetector::Inputs inputs{.signal = Signals::received(), .is_delivered = [this](int peer) {
                                   return channel_.is_delivered(peer);
                                 }};
  if (const std::scoped_lock lock(mutex_); posted_) inputs.failure = posted_;
  adopt_new_links();
  // After a signal or a loss, a peer may have said why.
  while ((inputs.signal != 0 || detector_.is_any_lost()) && take_events({})) {
  }
  // A dead file server must not hold up the answer to a signal or a failure.
  if (file_heartbeat_ && inputs.signal == 0 && !inputs.failure) {
    file_heartbeat_->update(detector_.running_time());
    inputs.missing = file_heartbeat_->missing(detector_.missing_after());
    inputs.is_any_late = file_heartbeat_->is_any_late();
    inputs.is_start_aborted = file_heartbeat_->is_start_aborted();
  }
  return inputs;
}

void Watchdog::adopt_new_links() {
  const std::scoped_lock lock(mutex_);
  if (!new_links_) return;
  for (int peer = 0; peer < std::ssize(*new_links_); ++peer) {
    if (auto& link = (*new_links_)[peer]) channel_.adopt(peer, std::move(*link));
  }
  new_links_.reset();
  detector_.connect(channel_.links(), layout_.hosts);
  file_heartbeat_.reset();
}

bool Watchdog::take_events(Duration timeout) {
  const std::vector<Channel::Event> events = channel_.wait(timeout);
  std::vector<Heartbeat::Reading> readings(heartbeats_.size());
  std::ranges::transform(heartbeats_, readings.begin(), &Heartbeat::read);
  detector_.observe(Clock::now(), readings);
  for (const auto& [peer, frame] : events) {
    if (!frame) detector_.lose(peer);
    if (!frame || frame->empty()) continue;
    std::optional<WatchMessage> message;
    if (const auto intact = verify_checksum(*frame).message; intact && !intact->empty())
      message = unpack<WatchMessage>(*intact);
    if (message && message->kind == WatchMessage::Kind::kQuestion)
      send({&peer, 1}, {WatchMessage::Kind::kAnswer, detector_.own_ranks()});
    detector_.receive(peer, std::move(message));
  }
  return !events.empty();
}

void Watchdog::send(std::span<const int> peers, const WatchMessage& message) {
  const std::string frame = with_checksum(pack(message));
  for (const int peer : peers) channel_.send(peer, frame);
}

void Watchdog::end(const FailureDetector::End& ending) {
  const Interruption& trouble = ending.trouble;
  ExitStatus status{exit_code(trouble.verdict, trouble.signal), trouble.source};
  // A signal is no news: launchers send one as soon as another process has exited.
  const bool prints = detector_.is_leader() ? options_.recorder == nullptr : ending.prints;
  if (prints && trouble.signal == 0 && !trouble.reason.empty())
    fmt::print(stderr, "collbench: {}\n", trouble.reason);
  if (ending.replaces_leader && options_.report_for_leader) {
    const Alarm last_resort(FailureDetector::kLongestReport,
                            [&]() -> bool { _exit(options_.translate_code(status)); });
    options_.report_for_leader(trouble, detector_.has_joined_leader());
  }
  if (detector_.is_leader()) {
    status = finish(trouble, status);
  } else {
    std::this_thread::sleep_for(3 * RunningClock::kTick);
  }
  const int code = options_.translate_code(status);
  if (file_heartbeat_ && ending.aborts_start) file_heartbeat_->abort_start();
  file_heartbeat_.reset();
  _exit(code);
}

ExitStatus Watchdog::finish(const std::optional<Interruption>& trouble, ExitStatus expected) {
  const auto announce = [this](ExitStatus status) {
    // A launcher may kill this process as soon as another has exited.
    options_.record_status(status);
    send(channel_.links(), {.kind = WatchMessage::Kind::kStatus, .status = status});
    return status;
  };
  send(channel_.links(), {WatchMessage::Kind::kEnding});
  ExitStatus status = expected;
  if (options_.recorder != nullptr) {
    const ExitStatus last = expected.code == 0 ? ExitStatus{exit_code(Verdict::kError)} : expected;
    const Alarm last_resort(
        trouble ? FailureDetector::kLongestReport : options_.detector.timeouts.progress,
        [&]() -> bool { _exit(options_.translate_code(announce(last))); });
    status.code = options_.recorder->finish(trouble);
  }
  return announce(status);
}

ExitStatus Watchdog::conclude(ExitStatus expected) {
  thread_ = {};
  enter("the exit");
  reach(CallStage::kWaiting);
  adopt_new_links();
  if (detector_.is_leader()) {
    watch([&] { return detector_.are_all_done(); });
    return finish(std::nullopt, expected);
  }
  if (!detector_.has_joined_leader()) {
    if (expected.code != 0) std::this_thread::sleep_for(FailureDetector::kHeadStart);
    return expected;
  }
  send(channel_.links(), {WatchMessage::Kind::kDone});
  watch([&] { return detector_.status().has_value(); });
  return *detector_.status();
}

}  // namespace collbench
