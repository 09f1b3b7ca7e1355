#include "transports/launch/reaper.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <set>

#include "base/clock.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

/// For a launcher to end its ranks. It is shorter where nobody is left to wait for the launch, as
/// the next one may be starting.
constexpr auto kGrace = 8s;
constexpr auto kGraceOfOrphans = 2s;

/// The command's own process group, and those of this process's other children.
std::set<pid_t> groups_left(pid_t command, bool with_daemons) {
  std::set<pid_t> groups;
  if (kill(-command, 0) == 0) groups.insert(command);
  std::ifstream children(fmt::format("/proc/self/task/{}/children", getpid()));
  for (pid_t child = 0; children >> child;) {
    const pid_t group = getpgid(child);
    if (group > 1 && (with_daemons || getsid(child) == getsid(0))) groups.insert(group);
  }
  return groups;
}

}  // namespace

int shell_code(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int reap(pid_t command, pid_t supervisor, const sigset_t& awaited) {
  std::optional<int> code;
  const auto collect = [&] {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == command) code = shell_code(status);
    }
  };
  int order = 0;
  for (; !code && order == 0 && getppid() == supervisor; collect()) {
    const int signal = sigwaitinfo(&awaited, nullptr);
    if (signal > 0 && signal != SIGCHLD) order = signal;
  }

  const bool is_cut_short = !code || order != 0;
  auto last_moment = Clock::now() + kGrace;
  // mpirun takes a second signal as an order to leave its ranks, so each group gets one.
  std::set<pid_t> told;
  for (; Clock::now() - 1s < last_moment; collect()) {
    const std::set<pid_t> groups = groups_left(command, is_cut_short);
    if (code && groups.empty()) break;
    if (getppid() != supervisor)
      last_moment = std::min(last_moment, Clock::now() + kGraceOfOrphans);
    for (const pid_t group : groups) {
      if (told.insert(group).second) kill(-group, order == SIGINT ? SIGINT : SIGTERM);
      if (Clock::now() > last_moment) kill(-group, SIGKILL);
    }
    const timespec tick{0, 20'000'000};
    sigtimedwait(&awaited, nullptr, &tick);
  }
  return code.value_or(128 + SIGKILL);
}

}  // namespace collbench
