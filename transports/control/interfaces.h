#pragma once

#include <string>
#include <vector>

namespace collbench {

/// One address of a network interface.
struct InterfaceAddress {
  std::string interface;
  std::string address;
  bool is_loopback = false;
};

/// Those of this host's interfaces that are up, in the kernel's order, which has IPv4 first.
std::vector<InterfaceAddress> interface_addresses();

/// Those by which another host might reach this one.
std::vector<std::string> outward_addresses();

bool is_loopback(const std::string& host);

}  // namespace collbench
