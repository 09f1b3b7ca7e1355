#include "transports/launch/rendezvous.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <system_error>
#include <thread>

#include "base/alarm.h"
#include "base/errors.h"
#include "base/text.h"
#include "transports/control/interfaces.h"
#include "transports/control/socket_control.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirewallWait = 2s;
constexpr std::size_t kLongestProblem = 4096;

std::vector<int> missing_from(const PeerLinks& links) {
  std::vector<int> missing;
  for (int process = 1; process < std::ssize(links); ++process) {
    if (!links[process]) missing.push_back(process);
  }
  return missing;
}

Listener listen_at(const RendezvousAddress& address, int processes) {
  std::string problem;
  for (const auto& [host, port] : address.endpoints) {
    try {
      // A host's own name may resolve to an address that the others cannot reach.
      return {{is_loopback(host) ? host : "", port}, address.token, processes};
    } catch (const std::system_error& error) {
      problem = error.what();
    }
  }
  throw std::runtime_error(problem + "; set COLLBENCH_PORT to a free one");
}

/// Only process 0 has a listener, and only if it could listen.
WatchLinks link_watchdogs(Control& processes, Listener* listener,
                          const RendezvousAddress& address) {
  constexpr auto kWatch = JoinRequest::Use::kWatch;
  WatchLinks watch{PeerLinks(1)};
  if (processes.index() != 0) {
    const JoinRequest request{address.token, processes.index(), processes.size(), kWatch};
    watch.links[0] = request_link(address.endpoints, request, kFirewallWait).link;
  } else if (listener != nullptr) {
    watch.links = listener->admit(kWatch, kFirewallWait, kFirewallWait);
  }
  // One that gave up as it was admitted must not be taken for lost.
  const std::vector<int> linked = gather_values(processes, watch.links[0] ? 1 : 0);
  // The others' file heartbeats stop when they return, so none may before process 0.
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

/// Tells those that came whether all did.
std::vector<FileDescriptor> admit_all(Listener& listener, Duration timeout) {
  PeerLinks links = listener.admit(JoinRequest::Use::kControl, timeout);
  const std::vector<int> missing = missing_from(links);
  std::string problem;
  if (!missing.empty()) {
    problem = fmt::format("{} of {} did not join within {}", numbered("process", missing),
                          links.size(), readable_time(timeout));
    if (!listener.last_refusal().empty())
      problem += ", and one was turned away as " + listener.last_refusal();
  }
  Channel channel(0);
  std::vector<FileDescriptor> sockets;
  for (std::optional<FileDescriptor>& link : links) {
    if (!link) continue;
    channel.adopt(0, std::move(*link));
    channel.send(0, problem);
    sockets.push_back(channel.release(0));
  }
  if (!problem.empty()) throw LostContact(problem, missing);
  return sockets;
}

FileDescriptor reach_leader(const RendezvousAddress& address, const Launcher& launcher,
                            Duration timeout) {
  RunningClock clock;
  // Resolving a name and asking for a link both block for longer than the clock may go unread.
  const Alarm ticker(RunningClock::kTick, [&] { return clock.read() < timeout; });
  JoinReply reply;
  // Process 0 may not have started, and in Kubernetes its name may not resolve yet.
  for (auto pause = 10ms; clock.read() < timeout; pause = std::min(2 * pause, 250ms)) {
    reply = request_link(address.endpoints, {address.token, launcher.process, launcher.processes},
                         std::min<Duration>(timeout - clock.read(), 5s));
    if (reply.link) return std::move(*reply.link);
    // Where there are several ports, another job may hold one.
    if (!reply.refusal.empty() && address.endpoints.size() == 1)
      throw UsageError("rank 0 turned process {} away, as {}", launcher.process, reply.refusal);
    std::this_thread::sleep_for(pause);
  }
  const auto& [host, port] = address.endpoints.front();
  throw LostContact(
      fmt::format("process 0 did not answer at {} port {} within {}{}{}", host, port,
                  readable_time(timeout),
                  reply.refusal.empty() ? "" : ", or turned this one away as ", reply.refusal),
      {0});
}

std::string random_token() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

}  // namespace

void fields(auto& wire, RendezvousAddress& a) { wire(a.endpoints, a.token); }

Rendezvous meet(const RendezvousAddress& address, const Launcher& launcher, Duration timeout) {
  const auto join = [&](std::vector<FileDescriptor> sockets, Listener* listener) {
    Rendezvous joined{
        std::make_unique<SocketControl>(launcher.process, launcher.processes, std::move(sockets))};
    joined.watch = link_watchdogs(*joined.control, listener, address);
    return joined;
  };
  if (launcher.process == 0) {
    Listener listener = listen_at(address, launcher.processes);
    return join(admit_all(listener, timeout), &listener);
  }
  Channel leader(kLongestProblem);
  leader.adopt(0, reach_leader(address, launcher, timeout));
  const std::optional<std::string> problem = leader.receive(timeout + 1s);
  if (!problem) throw LostContact("process 0 stopped answering", {0});
  if (!problem->empty()) throw LostContact(*problem);
  std::vector<FileDescriptor> sockets;
  sockets.push_back(leader.release(0));
  return join(std::move(sockets), nullptr);
}

WatchLinks open_watch_links(Control& processes, bool on_one_host) {
  if (processes.size() == 1) return {};
  RendezvousAddress address{{}, random_token()};
  std::optional<Listener> listener;
  if (processes.index() == 0) {
    try {
      listener.emplace(Endpoint{on_one_host ? kLoopback : "", chosen_port().value_or(0)},
                       address.token, processes.size());
      for (const std::string& host : on_one_host ? Words{kLoopback} : outward_addresses())
        address.endpoints.push_back({host, listener->port()});
    } catch (const std::system_error&) {
      address.endpoints.clear();
    }
  }
  return link_watchdogs(processes, listener ? &*listener : nullptr,
                        unpack<RendezvousAddress>(processes.broadcast(pack(address))));
}

}  // namespace collbench
