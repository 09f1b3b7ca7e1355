#include "verify/run/watchdog.h"

#include <fmt/format.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>

#include "kernels/host/machine.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

/// How much longer the other processes wait, so that the first can write the report before a
/// launcher reacts to their exit by killing it.
constexpr auto kHeadStart = 2s;
constexpr auto kLongestFarewell = 3s;
constexpr auto kSaveDelay = 800ms;
constexpr std::uint64_t kSlowestBytesPerSecond = 10'000'000;

// A signal handler can reach nothing but a global.
std::atomic<int> received_signal = 0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void catch_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { received_signal = signal; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction old {};
    sigaction(signal, nullptr, &old);
    // nohup ignores SIGHUP for us.
    if (signal != SIGHUP || old.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace

Watchdog::Watchdog(std::chrono::nanoseconds timeout, Recorder* recorder)
    : timeout_(timeout), recorder_(recorder) {
  catch_signals();
  beat();
  thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

Watchdog::~Watchdog() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
}

void Watchdog::enter(std::string phase) {
  beat();
  const std::scoped_lock lock(mutex_);
  phase_ = std::move(phase);
}

void Watchdog::beat(std::chrono::nanoseconds extra) {
  const Clock::duration head_start = recorder_ == nullptr ? kHeadStart : 0s;
  deadline_.store(Clock::now() + timeout_ + extra + head_start, std::memory_order_relaxed);
}

std::chrono::nanoseconds Watchdog::allowance(std::uint64_t bytes) {
  return std::chrono::milliseconds(bytes / (kSlowestBytesPerSecond / 1000));
}

void Watchdog::settle(int exit_code) {
  settled_code_ = exit_code;
  enter("shutdown");
}

void Watchdog::abort(const Interruption& interruption) {
  abort_mutex_.lock();
  int code = settled_code_;
  // Writing can hang too, on a dead file server or a pipe that nobody reads.
  std::thread([last_resort =
                   code >= 0 ? code : exit_code(interruption.verdict, interruption.signal)] {
    std::this_thread::sleep_for(kLongestFarewell);
    _exit(last_resort);
  }).detach();
  if (code >= 0) {
    fmt::print(stderr, "collbench: warning: {}\n", interruption.reason);
  } else if (recorder_ != nullptr) {
    code = recorder_->finish(interruption);
  } else {
    if (interruption.signal == 0) fmt::print(stderr, "collbench: {}\n", interruption.reason);
    // A launcher passes a signal to all, and kills the rest when one of them exits.
    if (interruption.signal != 0) std::this_thread::sleep_for(300ms);
    code = exit_code(interruption.verdict, interruption.signal);
  }
  _exit(code);
}

void Watchdog::watch(const std::stop_token& stop) {
  std::condition_variable_any sleeper;
  while (true) {
    std::unique_lock lock(mutex_);
    if (sleeper.wait_for(lock, stop, 100ms, [&] { return stop.stop_requested(); })) return;
    const std::string phase = phase_;
    lock.unlock();
    if (const int signal = received_signal; signal != 0) {
      abort({Verdict::kIncomplete, fmt::format("signal {} came during {}", signal, phase), signal});
    }
    if (Clock::now() > deadline_.load(std::memory_order_relaxed)) {
      abort(
          {Verdict::kTimeout, fmt::format("no progress on {} for {:g} s during {}", host_name(),
                                          std::chrono::duration<double>(timeout_).count(), phase)});
    }
    try {
      if (recorder_ != nullptr) recorder_->save_after(kSaveDelay);
    } catch (const std::exception& error) {
      abort({Verdict::kError, error.what()});
    }
  }
}

}  // namespace collbench
