#include "transports/control/channel.h"

#include <fmt/format.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ip/v6_only.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/read.hpp>
#include <functional>
#include <map>

#include "transports/control/wire.h"

namespace collbench {
namespace {

using asio::ip::tcp;

constexpr std::size_t kMostStrangers = 256;
constexpr int kAcceptsInARow = 16;

/// Asio's own sockets would stay open across exec. Asio also takes a socket that it is given out of
/// epoll before closing it, which matters as a library's forked helper may hold the socket too.
int open_socket(const tcp::endpoint& address) {
  return socket(address.protocol().family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/// Raises this process's limit on open files, as far as it may.
void make_room_for_sockets(std::size_t sockets) {
  constexpr rlim_t kOtherFiles = 512;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= sockets + kOtherFiles) return;
  limit.rlim_cur = std::min(limit.rlim_max, limit.rlim_cur + sockets);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

struct Channel::Sockets {
  struct Link {
    int number;
    tcp::socket socket;
    std::uint32_t length = 0;
    std::string message = {};
  };
  using SharedLink = std::shared_ptr<Link>;  ///< A read may outlive the link's place in `links`.

  tcp::resolver::results_type resolve(const std::string& host, std::uint16_t port) {
    std::error_code ignored;
    return tcp::resolver(io).resolve(host, std::to_string(port), ignored);
  }

  SharedLink add(int number, int descriptor) {
    // Asio does not look at the family of a socket that is open already.
    tcp::socket socket(io, tcp::v4(), descriptor);
    socket.non_blocking(true);
    std::error_code ignored;
    socket.set_option(tcp::no_delay(true), ignored);
    return links[number] = std::make_shared<Link>(Link{number, std::move(socket)});
  }

  void read_message(const SharedLink& link) {
    const auto finish = [this, link](std::error_code error, std::size_t /*bytes*/) {
      if (!link->socket.is_open()) return;
      if (error) {
        events.push_back({link->number});
        links.erase(link->number);
        return;
      }
      events.push_back({link->number, std::exchange(link->message, {})});
      at_next_wait.emplace_back([this, link] { read_message(link); });
    };
    const auto read_body = [this, link, finish](std::error_code error, std::size_t /*bytes*/) {
      if (!error && link->length > longest_message) error = asio::error::message_size;
      if (error) return finish(error, 0);
      link->message.resize(link->length);
      asio::async_read(link->socket, asio::buffer(link->message), finish);
    };
    asio::async_read(link->socket, asio::buffer(&link->length, sizeof link->length), read_body);
  }

  void read_wakeups() {
    wakeup.async_read_some(asio::buffer(&wakeups, sizeof wakeups),
                           [this](std::error_code, std::size_t) { read_wakeups(); });
  }

  void accept_some(Channel& channel, const std::string& greeting, int processes) {
    for (int i = 0; i < kAcceptsInARow; ++i) {
      FileDescriptor socket(accept4(acceptor.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
      const bool is_full =
          socket.get() < 0 ? errno == EMFILE : links.size() == kMostStrangers + processes;
      if (is_full && links.empty()) {
        throw std::runtime_error(
            fmt::format("too many open files for {} processes; raise ulimit -n", processes));
      }
      if (is_full) channel.release(links.begin()->first);
      if (socket.get() < 0) break;
      channel.adopt(next_number, std::move(socket));
      channel.send(next_number++, greeting);
    }
    acceptor.async_wait(tcp::acceptor::wait_read, [=, this, &channel](std::error_code) {
      at_next_wait.emplace_back([=, this, &channel] { accept_some(channel, greeting, processes); });
    });
  }

  std::size_t longest_message = 0;
  asio::io_context io;
  tcp::acceptor acceptor{io};
  /// Asio's own ways to wake a thread take locks, which a signal handler must not.
  asio::posix::stream_descriptor wakeup{io, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  eventfd_t wakeups = 0;
  std::map<int, SharedLink> links;
  int next_number = 0;
  std::vector<Event> events;
  /// Until then a link is neither read further nor evicted, so its event can be acted on.
  std::vector<std::function<void()>> at_next_wait;
};

Channel::Channel(std::size_t longest_message) : sockets_(std::make_unique<Sockets>()) {
  sockets_->longest_message = longest_message;
  sockets_->read_wakeups();
}

Channel::~Channel() = default;

std::uint16_t Channel::listen(const Endpoint& endpoint, std::string_view greeting, int processes) {
  make_room_for_sockets(3 * static_cast<std::size_t>(processes) + kMostStrangers);
  std::error_code error = std::make_error_code(std::errc::address_not_available);
  std::error_code ignored;
  for (const char* const any : {"::", "0.0.0.0"}) {
    for (const tcp::endpoint address :
         sockets_->resolve(endpoint.host.empty() ? any : endpoint.host, endpoint.port)) {
      tcp::acceptor acceptor(sockets_->io);
      acceptor.assign(address.protocol(), open_socket(address), ignored);
      acceptor.set_option(tcp::acceptor::reuse_address(true), ignored);
      acceptor.set_option(asio::ip::v6_only(false), ignored);
      acceptor.bind(address, error);
      if (!error) acceptor.listen(SOMAXCONN, error);
      if (error) continue;
      sockets_->acceptor = std::move(acceptor);
      sockets_->accept_some(*this, std::string(greeting), processes);
      return sockets_->acceptor.local_endpoint().port();
    }
  }
  throw std::system_error(error, fmt::format("cannot listen on port {}", endpoint.port));
}

void Channel::connect(const Endpoint& endpoint) {
  for (const tcp::endpoint address : sockets_->resolve(endpoint.host, endpoint.port)) {
    const int descriptor = open_socket(address);
    if (descriptor < 0) continue;
    const auto link = sockets_->add(sockets_->next_number++, descriptor);
    // If it fails, so does the read.
    link->socket.async_connect(address,
                               [this, link](std::error_code) { sockets_->read_message(link); });
  }
}

void Channel::adopt(int link, FileDescriptor socket) {
  sockets_->at_next_wait.emplace_back(
      [this, added = sockets_->add(link, socket.release())] { sockets_->read_message(added); });
}

FileDescriptor Channel::release(int link) {
  const Sockets::SharedLink released = sockets_->links.at(link);
  sockets_->links.erase(link);
  released->socket.non_blocking(false);
  return FileDescriptor(released->socket.release());
}

std::vector<int> Channel::links() const {
  std::vector<int> numbers;
  numbers.reserve(sockets_->links.size());
  for (const auto& [number, link] : sockets_->links) numbers.push_back(number);
  return numbers;
}

// It does not return before the kernel has the message, as the process may be about to exit.
void Channel::send(int link, std::string_view message) {
  tcp::socket& socket = sockets_->links.at(link)->socket;
  const std::string frame = pack(static_cast<std::uint32_t>(message.size())).append(message);
  asio::const_buffer rest = asio::buffer(frame);
  std::error_code error;
  for (RunningClock clock; clock.read() < std::chrono::seconds(1);) {
    rest += socket.write_some(rest, error);
    if (rest.size() == 0) return;
    if (error && error != asio::error::would_block) break;
    pollfd writable{socket.native_handle(), POLLOUT, 0};
    poll(&writable, 1, RunningClock::kTick.count());
  }
  // What the peer sent before it went can still be received.
  socket.shutdown(tcp::socket::shutdown_both, error);
}

bool Channel::is_delivered(int link) const {
  int unacknowledged = 0;
  ioctl(sockets_->links.at(link)->socket.native_handle(), SIOCOUTQ, &unacknowledged);
  return unacknowledged == 0;
}

std::vector<Channel::Event> Channel::wait(Duration timeout) {
  for (const auto& step : std::exchange(sockets_->at_next_wait, {})) step();
  sockets_->io.run_one_for(timeout);
  sockets_->io.poll();
  return std::exchange(sockets_->events, {});
}

std::optional<std::string> Channel::receive(Duration timeout) {
  for (RunningClock clock; clock.read() < timeout;) {
    if (const std::vector<Event> events = wait(RunningClock::kTick); !events.empty())
      return events.front().message;
  }
  return std::nullopt;
}

void Channel::wake() const { eventfd_write(sockets_->wakeup.native_handle(), 1); }

}  // namespace collbench
