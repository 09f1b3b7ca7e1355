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

#include "transports/control/socket_control.h"

namespace collbench {
namespace {

/// Where a worker finds its socket to process 0.
constexpr const char* kWorkerSocketVariable = "COLLBENCH_WORKER_SOCKET";

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::unique_ptr<Control> start_workers(int processes, std::vector<std::string> words,
                                       Children& children) {
  words.insert(words.begin(), own_program());
  std::vector<FileDescriptor> sockets;
  for (int process = 1; process < processes; ++process) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot make a socket for a rank");
    sockets.emplace_back(ends[0]);
    const FileDescriptor inherited(ends[1]);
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

std::unique_ptr<Control> join_parent(const Launcher& launcher) {
  // If the parent has died already, the socket says so at its first use.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::vector<FileDescriptor> sockets;
  sockets.emplace_back(std::stoi(environment().find(kWorkerSocketVariable).value_or("-1")));
  return std::make_unique<SocketControl>(launcher.process, launcher.processes, std::move(sockets));
}

}  // namespace

Children::~Children() {
  for (const pid_t id : ids_) {
    if (std::uncaught_exceptions() > 0) kill(id, SIGKILL);
    waitpid(id, nullptr, 0);
  }
}

ProcessExit run_under_launcher(const Launch& launch, const Words& arguments) {
  Words words = launch.bootstrap->launcher_command(launch.processes);
  words.push_back(own_program());
  words.insert(words.end(), arguments.begin(), arguments.end());
  return supervise(std::move(words));
}

Rendezvous join_processes(const Launch& launch, const std::vector<std::string>& arguments,
                          Duration timeout, Children& children) {
  const Launcher& launcher = launch.launcher;
  if (launch.bootstrap == nullptr) {
    if (launch.processes == 1) return {std::make_unique<LoneControl>()};
    if (launcher.kind == Launcher::Kind::kNone)
      return {start_workers(launch.processes, arguments, children)};
    if (launcher.kind == Launcher::Kind::kCollbench) return {join_parent(launcher)};
    return meet(find_rendezvous_address(launcher), launcher, timeout);
  }
  std::unique_ptr<Control> control =
      launch.bootstrap->join(launch.transport->ranks != TransportDescriptor::Ranks::kProcesses);
  if (control->size() != launch.processes) {
    throw std::runtime_error(fmt::format(
        "{} counts {} processes, but {} sees {}; use that MPI's own mpirun or srun --mpi=pmix, "
        "name the launcher's MPI with --{}, or unset {} if it is left from another job",
        launch.launcher.name, launch.processes, launch.bootstrap->load(launch.transport_options),
        control->size(), launch.bootstrap->library_option, launcher.count_variable));
  }
  return {std::move(control)};
}

}  // namespace collbench
