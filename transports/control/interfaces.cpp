#include "transports/control/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <memory>

namespace collbench {

std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  std::vector<InterfaceAddress> addresses;
  for (const ifaddrs* item = first; item != nullptr; item = item->ifa_next) {
    if (item->ifa_addr == nullptr || (item->ifa_flags & IFF_UP) == 0) continue;
    const socklen_t length =
        item->ifa_addr->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
    std::array<char, NI_MAXHOST> text{};
    const int error =
        getnameinfo(item->ifa_addr, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    // A link-local address names an interface, which other hosts do not share.
    if (error == 0 && std::ranges::count(text, '%') == 0)
      addresses.push_back({item->ifa_name, text.data(), (item->ifa_flags & IFF_LOOPBACK) != 0});
  }
  return addresses;
}

std::vector<std::string> outward_addresses() {
  std::vector<std::string> addresses;
  for (const InterfaceAddress& own : interface_addresses()) {
    if (!own.is_loopback) addresses.push_back(own.address);
  }
  return addresses;
}

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

}  // namespace collbench
