#include "transports/control/doorway.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "base/running_clock.h"
#include "transports/control/wire.h"

namespace collbench {

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kGreeting = "collbench control 2";
constexpr std::size_t kLongestGreeting = 2 * kLongestToken;
constexpr std::size_t kMostStrangers = 256;
constexpr int kAcceptsInARow = 16;

/// Its time does not depend on where they differ.
bool same_token(const std::string& a, const std::string& b) {
  unsigned difference = a.size() != b.size() ? 1 : 0;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) difference |= a[i] ^ b[i];
  return difference == 0;
}

void wait_for_any(const std::deque<Link>& links, int listener, Deadline deadline) {
  std::vector<pollfd> requests = {{listener, POLLIN, 0}};
  for (const Link& link : links) requests.push_back({link.descriptor(), POLLIN, 0});
  poll(requests.data(), requests.size(), milliseconds_until(deadline));
}

}  // namespace

Doorway::Doorway(FileDescriptor listener, std::string token, int processes)
    : listener_(std::move(listener)), token_(std::move(token)), processes_(processes) {
  make_room_for_sockets(3 * static_cast<std::size_t>(processes) + kMostStrangers);
}

void Doorway::accept_some() {
  for (int i = 0; i < kAcceptsInARow; ++i) {
    FileDescriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    const bool is_full =
        socket.get() < 0 ? errno == EMFILE : strangers_.size() == kMostStrangers + processes_;
    if (is_full && strangers_.empty()) {
      throw std::runtime_error(
          fmt::format("too many open files for {} processes; raise ulimit -n", processes_));
    }
    if (is_full) strangers_.pop_front();
    if (socket.get() < 0) return;
    strangers_.emplace_back(std::move(socket)).send(kGreeting);
  }
}

std::string Doorway::objection_to(const Ticket& ticket, Ticket::Purpose purpose,
                                  PeerLinks& links) const {
  if (!same_token(ticket.token, token_))
    return "its token is not the job's; give every rank the same COLLBENCH_TOKEN";
  if (ticket.processes != processes_) {
    return fmt::format("it counts {} processes and rank 0 counts {}; give all the same WORLD_SIZE",
                       ticket.processes, processes_);
  }
  if (ticket.process < 1 || ticket.process >= processes_ || ticket.purpose != purpose)
    return "the job has no place for it";
  // A process that was restarted takes its old place.
  std::optional<Link>& holder = links[ticket.process];
  if (holder && (holder->receive(0) || !holder->is_closed()))
    return fmt::format("two processes are number {}; give each its own RANK", ticket.process);
  return {};
}

std::optional<int> Doorway::examine(Link& link, const std::string& message, Ticket::Purpose purpose,
                                    PeerLinks& links) {
  Ticket ticket;
  try {
    ticket = unpack<Ticket>(message);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  const std::string objection = objection_to(ticket, purpose, links);
  link.send(objection);
  if (objection.empty()) return ticket.process;
  last_refusal_ = objection;
  return std::nullopt;
}

PeerLinks Doorway::admit(Ticket::Purpose purpose, std::chrono::nanoseconds patience,
                         std::chrono::nanoseconds grace) {
  PeerLinks links(processes_);
  RunningClock clock;
  for (int missing = processes_ - 1; missing > 0 && clock.read() < patience;) {
    wait_for_any(strangers_, listener_.get(), Clock::now() + RunningClock::kTick);
    for (Link& link : std::exchange(strangers_, {})) {
      const std::optional<std::string> message = link.receive(kLongestGreeting);
      if (!message) {
        if (!link.is_closed()) strangers_.push_back(std::move(link));
      } else if (const std::optional<int> process = examine(link, *message, purpose, links)) {
        if (!links[*process]) --missing;
        links[*process] = std::move(link);
        patience = std::max(patience, clock.read() + grace);
      }
    }
    accept_some();
  }
  return links;
}

Knock knock(std::span<const Endpoint> endpoints, const Ticket& ticket, Deadline deadline) {
  std::deque<Link> candidates;
  for (const Endpoint& endpoint : endpoints) {
    for (FileDescriptor& socket : begin_connecting(endpoint))
      candidates.emplace_back(std::move(socket));
  }
  std::string refusal;
  while (!candidates.empty() && Clock::now() < deadline) {
    wait_for_any(candidates, -1, deadline);
    for (Link& link : std::exchange(candidates, {})) {
      const std::optional<std::string> greeting = link.receive(kLongestGreeting);
      if (greeting != kGreeting) {
        if (!greeting && !link.is_closed()) candidates.push_back(std::move(link));
        continue;
      }
      link.send(pack(ticket));
      const std::optional<std::string> objection = link.receive_by(deadline, kLongestGreeting);
      if (objection == "") return {std::move(link)};
      refusal = objection.value_or(refusal);
    }
  }
  return {.refusal = refusal};
}

}  // namespace collbench
