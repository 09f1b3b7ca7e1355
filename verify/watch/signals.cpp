#include "verify/watch/signals.h"

#include <atomic>
#include <cerrno>
#include <csignal>

#include "transports/control/channel.h"

namespace collbench {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<int> received_signal = 0;
std::atomic<int> signal_bell = -1;

void note(int signal) {
  const int error = errno;
  received_signal = signal;
  ring(signal_bell);
  errno = error;
}

}  // namespace

Signals::Signals(int bell) {
  signal_bell = bell;
  struct sigaction action {};
  action.sa_handler = note;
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
  signal_bell = -1;
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
}

int Signals::received() { return received_signal; }

}  // namespace collbench
