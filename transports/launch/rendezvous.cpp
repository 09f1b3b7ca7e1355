#include "transports/launch/rendezvous.h"

#include <fmt/format.h>

#include <random>
#include <system_error>
#include <thread>

#include "base/alarm.h"
#include "base/errors.h"
#include "base/text.h"
#include "transports/control/socket_control.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Purpose = Ticket::Purpose;

constexpr auto kFirewallWait = 2s;

std::vector<int> missing_from(const PeerLinks& links) {
  std::vector<int> missing;
  for (int process = 1; process < std::ssize(links); ++process) {
    if (!links[process]) missing.push_back(process);
  }
  return missing;
}

FileDescriptor listen_for(const RendezvousAddress& meeting) {
  std::string problem;
  for (const auto& [host, port] : meeting.endpoints) {
    try {
      // A host's own name may resolve to an address that the others cannot reach.
      return listen_at({is_loopback(host) ? host : "", port});
    } catch (const std::system_error& error) {
      problem = error.what();
    }
  }
  throw std::runtime_error(problem + "; set COLLBENCH_PORT to a free one");
}

/// Only process 0 has a doorway, and only if it could listen.
WatchLinks link_up(Control& processes, Doorway* doorway, const RendezvousAddress& meeting) {
  WatchLinks watch{PeerLinks(1)};
  if (processes.index() != 0) {
    const Ticket ticket{meeting.token, processes.index(), processes.size(), Purpose::kWatch};
    watch.links[0] = knock(meeting.endpoints, ticket, Clock::now() + kFirewallWait).link;
  } else if (doorway != nullptr) {
    watch.links = doorway->admit(Purpose::kWatch, kFirewallWait, kFirewallWait);
  }
  // One that gave up as it was admitted must not be taken for lost.
  const std::vector<int> linked = gather_values(processes, watch.links[0] ? 1 : 0);
  // The others stop signing the file_heartbeat when they return, so none may before process 0.
  processes.broadcast({});
  if (processes.index() != 0) return watch;
  watch.links.resize(linked.size());
  for (std::size_t process = 0; process < linked.size(); ++process) {
    if (linked[process] == 0) watch.links[process].reset();
  }
  if (const std::vector<int> missing = missing_from(watch.links); !missing.empty()) {
    watch.warning = fmt::format(
        "{} cannot reach rank 0 over TCP, so a hang there will not be named; a firewall may "
        "need a port opened, and COLLBENCH_PORT set to it",
        numbered("process", missing));
  }
  return watch;
}

Rendezvous host(const RendezvousAddress& meeting, int processes, std::chrono::nanoseconds timeout) {
  Doorway doorway(listen_for(meeting), meeting.token, processes);
  PeerLinks links = doorway.admit(Purpose::kControl, timeout);
  const std::vector<int> missing = missing_from(links);
  std::string problem;
  if (!missing.empty()) {
    problem = fmt::format("{} of {} did not join within {}", numbered("process", missing),
                          processes, readable_time(timeout));
    if (!doorway.last_refusal().empty())
      problem += ", and one was turned away as " + doorway.last_refusal();
  }
  std::vector<FileDescriptor> sockets;
  for (std::optional<Link>& link : links) {
    if (!link) continue;
    link->send(problem);
    sockets.push_back(std::move(*link).release());
  }
  if (!problem.empty()) throw LostContact(problem, missing);
  Rendezvous joined{std::make_unique<SocketControl>(0, processes, std::move(sockets))};
  joined.watch = link_up(*joined.control, &doorway, meeting);
  return joined;
}

Link reach(const RendezvousAddress& meeting, const Launcher& launcher,
           std::chrono::nanoseconds timeout) {
  RunningClock clock;
  // Resolving a name and knocking both block for longer than the clock may go unread.
  const Alarm ticker(RunningClock::kTick, [&] { return clock.read() < timeout; });
  const Ticket ticket{meeting.token, launcher.process, launcher.processes};
  Knock answer;
  // Process 0 may not have started, and in Kubernetes its name may not resolve yet.
  for (auto pause = 10ms; clock.read() < timeout; pause = std::min(2 * pause, 250ms)) {
    answer = knock(meeting.endpoints, ticket,
                   Clock::now() + std::min<Clock::duration>(timeout - clock.read(), 5s));
    if (answer.link) return std::move(*answer.link);
    // Where there are several ports, another job may hold one.
    if (!answer.refusal.empty() && meeting.endpoints.size() == 1)
      throw UsageError(
          fmt::format("rank 0 turned process {} away, as {}", launcher.process, answer.refusal));
    std::this_thread::sleep_for(pause);
  }
  const auto& [host, port] = meeting.endpoints.front();
  throw LostContact(
      fmt::format("process 0 did not answer at {} port {} within {}{}{}", host, port,
                  readable_time(timeout),
                  answer.refusal.empty() ? "" : ", or turned this one away as ", answer.refusal),
      {0});
}

std::string random_token() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

}  // namespace

void fields(auto& wire, RendezvousAddress& m) { wire(m.endpoints, m.token); }

Rendezvous meet(const RendezvousAddress& meeting, const Launcher& launcher,
                std::chrono::nanoseconds timeout) {
  if (launcher.process == 0) return host(meeting, launcher.processes, timeout);
  Link link = reach(meeting, launcher, timeout);
  std::optional<std::string> problem;
  for (RunningClock clock; !problem && !link.is_closed() && clock.read() < timeout + 1s;)
    problem = link.receive_by(Clock::now() + RunningClock::kTick, 4096);
  if (!problem) throw LostContact("process 0 stopped answering", {0});
  if (!problem->empty()) throw LostContact(*problem);
  std::vector<FileDescriptor> sockets;
  sockets.push_back(std::move(link).release());
  Rendezvous joined{
      std::make_unique<SocketControl>(launcher.process, launcher.processes, std::move(sockets))};
  joined.watch = link_up(*joined.control, nullptr, meeting);
  return joined;
}

WatchLinks open_watch_links(Control& processes, bool on_one_host) {
  if (processes.size() == 1) return {};
  RendezvousAddress meeting{{}, random_token()};
  std::optional<Doorway> doorway;
  if (processes.index() == 0) {
    try {
      FileDescriptor listener =
          listen_at({on_one_host ? kLoopback : "", chosen_port().value_or(0)});
      for (const std::string& host :
           on_one_host ? std::vector<std::string>{kLoopback} : own_addresses())
        meeting.endpoints.push_back({host, port_of(listener)});
      doorway.emplace(std::move(listener), meeting.token, processes.size());
    } catch (const std::system_error&) {
      meeting.endpoints.clear();
    }
  }
  return link_up(processes, doorway ? &*doorway : nullptr,
                 unpack<RendezvousAddress>(processes.broadcast(pack(meeting))));
}

}  // namespace collbench
