#include "transports/launch/supervise.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <thread>
#include <tuple>

namespace collbench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// For a launcher to end its ranks.
constexpr auto kGrace = 8s;

[[noreturn]] void become(const std::vector<char*>& argv, int log, const sigset_t& mask,
                         const std::string& failure) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  // mpirun takes a second signal as an order to kill, so it must get none of our group's.
  setpgid(0, 0);
  if (isatty(0) != 0 || log >= 0) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0);
  if (log >= 0) dup2(dup2(log, 1), 2);
  std::signal(SIGTTOU, SIG_IGN);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  execvp(argv[0], argv.data());
  std::ignore = write(2, failure.data(), failure.size());
  _exit(1);
}

}  // namespace

std::vector<char*> as_argv(std::vector<std::string>& words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return argv;
}

Ending supervise(std::vector<std::string> command, int log,
                 std::optional<Clock::time_point> deadline) {
  const std::vector<char*> argv = as_argv(command);
  const std::string failure = "collbench: cannot start " + command.front() + "\n";
  sigset_t awaited;
  sigset_t old;
  sigemptyset(&awaited);
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&awaited, signal);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &old);
  const pid_t child = fork();
  if (child < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start " + command.front());
  if (child == 0) become(argv, log, old, failure);
  setpgid(child, child);

  Ending ending;
  auto last_moment = Clock::time_point::max();
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const timespec tick{0, 100'000'000};
    const int signal = sigtimedwait(&awaited, nullptr, &tick);
    const bool is_told = ending.signal != 0 || ending.is_late;
    if (signal == SIGINT || signal == SIGTERM) ending.signal = signal;
    ending.is_late |= deadline && Clock::now() >= *deadline;
    if (!is_told && (ending.signal != 0 || ending.is_late)) {
      kill(-child, ending.signal != 0 ? ending.signal : SIGTERM);
      last_moment = Clock::now() + kGrace;
    }
    if (Clock::now() > last_moment) kill(-child, SIGKILL);
  }
  // A shell ends at once, and leaves its launcher to finish.
  while ((ending.signal != 0 || ending.is_late) &&
         kill(-child, Clock::now() > last_moment ? SIGKILL : 0) == 0 &&
         Clock::now() < last_moment + 1s)
    std::this_thread::sleep_for(20ms);
  sigprocmask(SIG_SETMASK, &old, nullptr);
  ending.code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return ending;
}

}  // namespace collbench
