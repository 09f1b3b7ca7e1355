#include "transports/launch/supervise.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <tuple>

#include "transports/launch/reaper.h"

namespace collbench {
namespace {

[[noreturn]] void fail_to_start(const std::string& failure) {
  std::ignore = write(2, failure.data(), failure.size());
  _exit(1);
}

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
  fail_to_start(failure);
}

sigset_t awaited_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&signals, signal);
  // nohup ignores SIGHUP for us.
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace

std::vector<char*> as_argv(std::vector<std::string>& words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return argv;
}

ProcessExit supervise(std::vector<std::string> command, int log,
                      std::optional<Clock::time_point> deadline) {
  const std::vector<char*> argv = as_argv(command);
  const std::string failure = "collbench: cannot start " + command.front() + "\n";
  const sigset_t awaited = awaited_signals();
  sigset_t old;
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &old);
  const pid_t supervisor = getpid();
  const pid_t reaper = fork();
  if (reaper < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start " + command.front());
  if (reaper == 0) {
    // It must survive what kills collbench by its process group or its name.
    setpgid(0, 0);
    prctl(PR_SET_NAME, "launch-reaper");
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t child = fork();
    if (child < 0) fail_to_start(failure);
    if (child == 0) become(argv, log, old, failure);
    setpgid(child, child);
    _exit(reap(child, supervisor, awaited));
  }

  ProcessExit ending;
  int status = 0;
  while (waitpid(reaper, &status, WNOHANG) == 0) {
    const timespec tick{0, 100'000'000};
    const int signal = sigtimedwait(&awaited, nullptr, &tick);
    if (signal > 0 && signal != SIGCHLD) ending.signal = signal;
    ending.is_late |= deadline && Clock::now() >= *deadline;
    // The reaper passes on only the first.
    if (ending.signal != 0 || ending.is_late)
      kill(reaper, ending.signal != 0 ? ending.signal : SIGTERM);
  }
  sigprocmask(SIG_SETMASK, &old, nullptr);
  ending.code = shell_code(status);
  return ending;
}

}  // namespace collbench
