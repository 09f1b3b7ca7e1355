#include "transports/control/link.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "transports/control/wire.h"

namespace collbench {
namespace {

using Length = std::uint32_t;

bool is_passing(int error) { return error == EAGAIN || error == EINTR; }

/// False once the deadline has passed.
bool wait_for(int descriptor, short event, Deadline deadline) {
  pollfd request{descriptor, event, 0};
  return poll(&request, 1, milliseconds_until(deadline)) != 0 &&
         std::chrono::steady_clock::now() < deadline;
}

}  // namespace

int milliseconds_until(Deadline deadline) {
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
}

Link::Link(FileDescriptor socket) : socket_(std::move(socket)) {
  const int yes = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
}

void Link::send(std::string_view message) {
  const std::string frame = pack(static_cast<Length>(message.size())).append(message);
  const Deadline deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent =
        ::send(descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) {
      rest.remove_prefix(sent);
    } else if (!is_passing(errno) || !wait_for(descriptor(), POLLOUT, deadline)) {
      // What the peer sent before it went can still be received.
      shutdown(descriptor(), SHUT_RDWR);
      return;
    }
  }
}

std::optional<std::string> Link::receive(std::size_t longest) {
  while (!closed_) {
    const std::size_t have = inbox_.size();
    const std::size_t length = have < sizeof(Length) ? 0 : unpack<Length>(inbox_);
    if (have == sizeof(Length) + length) return std::exchange(inbox_, {}).substr(sizeof(Length));
    if (length > longest) break;
    inbox_.resize(sizeof(Length) + length);
    const ssize_t got = recv(descriptor(), &inbox_[have], inbox_.size() - have, MSG_DONTWAIT);
    const bool must_wait = got < 0 && is_passing(errno);
    inbox_.resize(have + std::max<ssize_t>(got, 0));
    if (must_wait) return std::nullopt;
    if (got <= 0) break;
  }
  closed_ = true;
  return std::nullopt;
}

std::optional<std::string> Link::receive_by(Deadline deadline, std::size_t longest) {
  std::optional<std::string> message = receive(longest);
  while (!message && !closed_ && wait_for(descriptor(), POLLIN, deadline))
    message = receive(longest);
  return message;
}

bool Link::is_delivered() const {
  int unacknowledged = 0;
  return ioctl(descriptor(), SIOCOUTQ, &unacknowledged) != 0 || unacknowledged == 0;
}

FileDescriptor Link::release() && {
  fcntl(descriptor(), F_SETFL, fcntl(descriptor(), F_GETFL) & ~O_NONBLOCK);
  return std::move(socket_);
}

}  // namespace collbench
