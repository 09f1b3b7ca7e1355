#include "transports/control/socket_control.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <cerrno>

#include "transports/control/checksum.h"

namespace collbench {
namespace {

constexpr std::uint64_t kLongestExchange = std::uint64_t{1} << 30;

/// A damaged length would leave the receiver waiting, so it has a checksum of its own.
std::string header_for(std::uint64_t bytes) { return with_checksum(pack(bytes)); }

/// Repeats a send or receive until `bytes` have moved.
template <typename Step>
void move_all(std::size_t bytes, int process, Step step) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t moved = step(done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) throw LostContact(fmt::format("lost contact with process {}", process));
    done += moved;
  }
}

}  // namespace

void SocketControl::send_to(int process, const std::string& message) {
  const std::string framed = header_for(message.size()) + message;
  move_all(framed.size(), process, [&](std::size_t done) {
    return send(socket_to(process), framed.data() + done, framed.size() - done, MSG_NOSIGNAL);
  });
}

std::string SocketControl::receive_from(int process) {
  const auto receive = [&](std::uint64_t bytes) {
    if (bytes > kLongestExchange) throw std::runtime_error("a control message is too long");
    std::string message(bytes, '\0');
    move_all(bytes, process, [&](std::size_t done) {
      return recv(socket_to(process), message.data() + done, bytes - done, 0);
    });
    return message;
  };
  const auto length = verify_checksum(receive(header_for(0).size())).message;
  if (!length) throw DamagedMessage({process});
  return receive(unpack<std::uint64_t>(*length));
}

}  // namespace collbench
