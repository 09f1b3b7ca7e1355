#include "transports/launch/processes.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <tuple>

#include "transports/control/socket_control.h"
#include "transports/mpi/mpi_transport.h"

namespace collbench {
namespace {

/// Where a worker finds its socket to process 0.
constexpr const char* kWorkerSocketVariable = "COLLBENCH_WORKER_SOCKET";

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

/// The result points into `words`.
std::vector<char*> as_argv(std::vector<std::string>& words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return argv;
}

std::unique_ptr<Control> start_workers(int processes, std::vector<std::string> words,
                                       Children& children) {
  words.insert(words.begin(), own_program());
  std::vector<Descriptor> sockets;
  for (int process = 1; process < processes; ++process) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot make a socket for a rank");
    }
    sockets.emplace_back(ends[0]);
    const Descriptor inherited(ends[1]);
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);

    std::vector<std::string> settings = {fmt::format("{}={}", kWorkerIndexVariable, process),
                                         fmt::format("{}={}", kWorkerCountVariable, processes),
                                         fmt::format("{}={}", kWorkerSocketVariable, ends[1])};
    for (char** entry = environ; *entry != nullptr; ++entry) settings.emplace_back(*entry);
    pid_t id = 0;
    if (const int error = posix_spawn(&id, words[0].c_str(), nullptr, nullptr,
                                      as_argv(words).data(), as_argv(settings).data())) {
      throw std::system_error(error, std::generic_category(), "cannot start a rank");
    }
    children.add(id);
  }
  return std::make_unique<SocketControl>(0, processes, std::move(sockets));
}

/// Returns the command's exit code, or 128 plus a signal that interrupted it.
int supervise(std::vector<std::string> command) {
  const std::vector<char*> argv = as_argv(command);
  const std::string failure = fmt::format("collbench: cannot start {}\n", command.front());
  sigset_t awaited;
  sigset_t old;
  sigemptyset(&awaited);
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&awaited, signal);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &old);
  const pid_t child = fork();
  if (child < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start " + command.front());
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    // mpirun takes a second signal as an order to kill, so it must get none of the group's.
    setpgid(0, 0);
    if (isatty(0) != 0) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0);
    std::signal(SIGTTOU, SIG_IGN);
    sigprocmask(SIG_SETMASK, &old, nullptr);
    execvp(argv[0], argv.data());
    std::ignore = write(2, failure.data(), failure.size());
    _exit(1);
  }
  int interruption = 0;
  int status = 0;
  for (siginfo_t info{}; waitpid(child, &status, WNOHANG) == 0;) {
    if (sigwaitinfo(&awaited, &info) < 0 || info.si_signo == SIGCHLD) continue;
    if (interruption == 0) kill(child, info.si_signo);
    interruption = info.si_signo;
  }
  sigprocmask(SIG_SETMASK, &old, nullptr);
  if (WIFSIGNALED(status)) return 128 + WTERMSIG(status);
  const int code = WEXITSTATUS(status);
  return interruption != 0 && (code == 1 || code > 128) ? 128 + interruption : code;
}

std::unique_ptr<Control> join_parent(const Launcher& launcher) {
  // If the parent has died already, the socket says so at its first use.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::vector<Descriptor> sockets;
  sockets.emplace_back(std::stoi(variable(kWorkerSocketVariable).value_or("-1")));
  return std::make_unique<SocketControl>(launcher.process, launcher.processes, std::move(sockets));
}

}  // namespace

Children::~Children() {
  for (const pid_t id : ids_) {
    if (std::uncaught_exceptions() > 0) kill(id, SIGKILL);
    waitpid(id, nullptr, 0);
  }
}

int run_under_mpirun(int processes, const std::vector<std::string>& arguments) {
  setenv(kSupervisedVariable, "1", 1);
  // Variables rather than flags, which other MPIs' launchers would refuse. The user's own win.
  setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", 0);
  setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", 0);
  setenv("OMPI_MCA_rmaps_base_oversubscribe", "1", 0);
  setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", 0);
  // Without this, mpirun insists on an ssh that one host has no use for.
  setenv("OMPI_MCA_plm_rsh_agent", "ssh : rsh : /bin/false", 0);

  std::vector<std::string> words = {"", "-n", std::to_string(processes), own_program()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  words[0] = access(mpi_library().launcher.c_str(), X_OK) == 0 ? mpi_library().launcher : "mpirun";
  return supervise(std::move(words));
}

Rendezvous join_processes(const Launch& launch, const std::vector<std::string>& arguments,
                          std::chrono::nanoseconds timeout, Children& children) {
  const Launcher& launcher = launch.launcher;
  if (!launch.uses_mpi()) {
    if (launch.processes == 1) return {std::make_unique<LoneControl>()};
    if (launcher.kind == Launcher::Kind::kNone)
      return {start_workers(launch.processes, arguments, children)};
    if (launcher.kind == Launcher::Kind::kCollbench) return {join_parent(launcher)};
    return meet(find_meeting(launcher), launcher, timeout);
  }
  std::unique_ptr<Control> control = start_mpi(launch.transport != TransportKind::kMpi);
  if (control->size() != launch.processes) {
    throw std::runtime_error(fmt::format(
        "{} counts {} processes, but {} sees {}; use that MPI's own mpirun, or srun --mpi=pmix",
        launch.launcher.name, launch.processes, mpi_library().version, control->size()));
  }
  return {std::move(control)};
}

}  // namespace collbench
