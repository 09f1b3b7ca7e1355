#include "transports/control/tcp.h"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <memory>
#include <system_error>

namespace collbench {
namespace {

using Addresses = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

Addresses resolve(const Endpoint& endpoint) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int status =
      getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found);
  return {status == 0 ? found : nullptr, freeaddrinfo};
}

FileDescriptor open_socket(int family) {
  return FileDescriptor(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

}  // namespace

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

FileDescriptor listen_at(const Endpoint& endpoint) {
  int error = EADDRNOTAVAIL;
  for (const char* const any : {"::", "0.0.0.0"}) {
    const Addresses address = resolve({endpoint.host.empty() ? any : endpoint.host, endpoint.port});
    if (!address) continue;
    FileDescriptor listener = open_socket(address->ai_family);
    const int yes = 1;
    const int no = 0;
    setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    if (bind(listener.get(), address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener.get(), SOMAXCONN) == 0) {
      return listener;
    }
    error = errno;
  }
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot listen on port {}", endpoint.port));
}

std::uint16_t port_of(const FileDescriptor& socket) {
  // Both families have the port in the same place.
  sockaddr_in6 address{};
  socklen_t length = sizeof address;
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &length);
  return ntohs(address.sin6_port);
}

std::vector<FileDescriptor> begin_connecting(const Endpoint& endpoint) {
  std::vector<FileDescriptor> sockets;
  const Addresses all = resolve(endpoint);
  for (const addrinfo* address = all.get(); address != nullptr; address = address->ai_next) {
    FileDescriptor own = open_socket(address->ai_family);
    if (connect(own.get(), address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS)
      sockets.push_back(std::move(own));
  }
  return sockets;
}

std::vector<std::string> own_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  std::vector<std::string> addresses;
  for (const ifaddrs* item = first; item != nullptr; item = item->ifa_next) {
    if (item->ifa_addr == nullptr || (item->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
      continue;
    const socklen_t length =
        item->ifa_addr->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(item->ifa_addr, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) !=
        0)
      continue;
    // A link-local address names an interface, which other hosts do not share.
    if (std::ranges::count(text, '%') == 0) addresses.emplace_back(text.data());
  }
  return addresses;
}

void make_room_for_sockets(std::size_t sockets) {
  constexpr rlim_t kOtherFiles = 512;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= sockets + kOtherFiles) return;
  limit.rlim_cur = std::min(limit.rlim_max, limit.rlim_cur + sockets);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace collbench
