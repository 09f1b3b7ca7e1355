#include "verify/watch/signals.h"

#include <atomic>
#include <cerrno>
#include <csignal>

namespace collbench {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<int> received_signal = 0;
std::atomic<const Channel*> channel_to_wake = nullptr;

void note_signal(int signal) {
  const int error = errno;
  received_signal = signal;
  if (const Channel* const channel = channel_to_wake) channel->wake();
  errno = error;
}

}  // namespace

Signals::Signals(const Channel& channel) {
  channel_to_wake = &channel;
  struct sigaction action {};
  action.sa_handler = note_signal;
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

Signals::~Signals() {
  channel_to_wake = nullptr;
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
}

int Signals::received() { return received_signal; }

}  // namespace collbench
