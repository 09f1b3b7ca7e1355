#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace collbench {

struct Endpoint {
  std::string host;
  std::uint16_t port = 0;
};

void fields(auto& wire, Endpoint& e) { wire(e.host, e.port); }

constexpr const char* kLoopback = "127.0.0.1";

bool is_loopback(const std::string& host);

/// Listens on one address, or on all if the host is empty. Port 0 takes a free one. The socket does
/// not block. Throws std::system_error.
FileDescriptor listen_at(const Endpoint& endpoint);

std::uint16_t port_of(const FileDescriptor& socket);

/// Begins to connect to each address of the endpoint. Empty if its name does not resolve.
std::vector<FileDescriptor> begin_connecting(const Endpoint& endpoint);

/// Those by which another host might reach this one.
std::vector<std::string> own_addresses();

/// Raises this process's limit, as far as it may, to have room for so many sockets.
void make_room_for_sockets(std::size_t sockets);

}  // namespace collbench
