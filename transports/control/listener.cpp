#include "transports/control/listener.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>

#include "transports/control/wire.h"

namespace collbench {
namespace {

constexpr std::string_view kGreeting = "collbench control 2";
constexpr std::size_t kLongestHandshake = 2 * kLongestToken;

/// Its time does not depend on where they differ.
bool same_token(const std::string& a, const std::string& b) {
  unsigned difference = a.size() != b.size() ? 1 : 0;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) difference |= a[i] ^ b[i];
  return difference == 0;
}

bool has_hung_up(const FileDescriptor& socket) {
  pollfd hang_up{socket.get(), POLLRDHUP, 0};
  return poll(&hang_up, 1, 0) > 0;
}

}  // namespace

Listener::Listener(const Endpoint& endpoint, std::string token, int processes)
    : strangers_(kLongestHandshake),
      port_(strangers_.listen(endpoint, kGreeting, processes)),
      token_(std::move(token)),
      processes_(processes) {}

std::string Listener::refusal_of(const JoinRequest& request, JoinRequest::Use use,
                                 const PeerLinks& links) const {
  if (!same_token(request.token, token_))
    return "its token is not the job's; give every rank the same COLLBENCH_TOKEN";
  if (request.processes != processes_) {
    return fmt::format("it counts {} processes and rank 0 counts {}; give all the same WORLD_SIZE",
                       request.processes, processes_);
  }
  if (request.process < 1 || request.process >= processes_ || request.use != use)
    return "the job has no place for it";
  // A process that was restarted takes its old place.
  if (const auto& holder = links[request.process]; holder && !has_hung_up(*holder))
    return fmt::format("two processes are number {}; give each its own RANK", request.process);
  return {};
}

PeerLinks Listener::admit(JoinRequest::Use use, Duration timeout, Duration grace) {
  PeerLinks links(processes_);
  RunningClock clock;
  for (int missing = processes_ - 1; missing > 0 && clock.read() < timeout;) {
    for (const auto& [link, message] : strangers_.wait(RunningClock::kTick)) {
      if (!message) continue;
      JoinRequest request;
      try {
        request = unpack<JoinRequest>(*message);
      } catch (const std::runtime_error&) {
        strangers_.release(link);
        continue;
      }
      const std::string refusal = refusal_of(request, use, links);
      strangers_.send(link, refusal);
      FileDescriptor socket = strangers_.release(link);
      if (!refusal.empty()) {
        last_refusal_ = refusal;
        continue;
      }
      if (!links[request.process]) --missing;
      links[request.process] = std::move(socket);
      timeout = std::max(timeout, clock.read() + grace);
    }
  }
  // They may hold every descriptor that this process has left.
  for (const int link : strangers_.links()) strangers_.release(link);
  return links;
}

JoinReply request_link(std::span<const Endpoint> endpoints, const JoinRequest& request,
                       Duration timeout) {
  const auto deadline = Clock::now() + timeout;
  const auto time_left = [&] { return deadline - Clock::now(); };
  Channel candidates(kLongestHandshake);
  for (const Endpoint& endpoint : endpoints) candidates.connect(endpoint);
  std::string refusal;
  while (!candidates.links().empty() && time_left().count() > 0) {
    for (const auto& [link, greeting] : candidates.wait(time_left())) {
      if (!greeting) continue;
      // One request at a time, as several addresses may lead to the same listener.
      Channel chosen(kLongestHandshake);
      chosen.adopt(0, candidates.release(link));
      if (greeting != kGreeting) continue;
      chosen.send(0, pack(request));
      const std::optional<std::string> reply = chosen.receive(time_left());
      if (reply == "") return {chosen.release(0)};
      refusal = reply.value_or(refusal);
    }
  }
  return {.refusal = refusal};
}

}  // namespace collbench
