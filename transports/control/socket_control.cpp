#include "transports/control/socket_control.h"

#include <fmt/format.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>

#include "transports/control/checksum.h"

namespace collbench {
namespace {

constexpr std::uint64_t kLongestExchange = std::uint64_t{1} << 30;

/// A damaged length would leave the receiver waiting, so it has a checksum of its own.
std::string header_for(std::uint64_t bytes) { return with_checksum(pack(bytes)); }

}  // namespace

struct SocketControl::Sockets {
  /// Repeats a read or write until all has moved. Asio's own loops would stop at a signal.
  void transfer(int process, auto bytes, auto step) {
    std::error_code error;
    for (std::size_t done = 0; done < bytes.size();) {
      done += step(to_peers[process == 0 ? 0 : process - 1], asio::buffer(bytes + done), error);
      if (error && error != asio::error::interrupted)
        throw LostContact(fmt::format("lost contact with process {}", process));
    }
  }

  asio::io_context io;
  std::vector<asio::ip::tcp::socket> to_peers;
};

SocketControl::SocketControl(int index, int size, std::vector<FileDescriptor> sockets)
    : index_(index), size_(size), sockets_(std::make_unique<Sockets>()) {
  for (FileDescriptor& socket : sockets)
    sockets_->to_peers.emplace_back(sockets_->io, asio::ip::tcp::v4(), socket.release());
}

SocketControl::~SocketControl() = default;

std::string SocketControl::local_address() const {
  std::string found;
  for (const asio::ip::tcp::socket& socket : sockets_->to_peers) {
    const asio::ip::tcp::endpoint endpoint = socket.local_endpoint();
    if (endpoint.data()->sa_family == AF_UNIX) continue;
    asio::ip::address address = endpoint.address();
    // Process 0 takes IPv4 links on a socket of IPv6.
    if (address.is_v6() && address.to_v6().is_v4_mapped())
      address = make_address_v4(asio::ip::v4_mapped, address.to_v6());
    found = address.to_string();
    if (!address.is_loopback()) break;
  }
  return found;
}

void SocketControl::send_to(int process, const std::string& message) {
  const std::string frame = header_for(message.size()) + message;
  sockets_->transfer(process, asio::buffer(frame),
                     [](auto& to, auto rest, auto& error) { return to.write_some(rest, error); });
}

std::string SocketControl::receive_from(int process) {
  const auto receive = [&](std::uint64_t bytes) {
    if (bytes > kLongestExchange) throw std::runtime_error("a control message is too long");
    std::string message(bytes, '\0');
    sockets_->transfer(process, asio::buffer(message), [](auto& from, auto rest, auto& error) {
      return from.read_some(rest, error);
    });
    return message;
  };
  const auto length = verify_checksum(receive(header_for(0).size())).message;
  if (!length) throw DamagedMessage({process});
  return receive(unpack<std::uint64_t>(*length));
}

}  // namespace collbench
