#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/file_descriptor.h"

namespace collbench {

struct Endpoint {
  std::string host;
  std::uint16_t port = 0;
};

void fields(auto& wire, Endpoint& e) { wire(e.host, e.port); }

constexpr const char* kLoopback = "127.0.0.1";

/// Short messages over numbered TCP links, at a cost that does not depend on how many are quiet. A
/// peer that fails or breaks the rules only closes its link. One thread at a time may use it.
class Channel {
 public:
  struct Event {
    int link = 0;
    std::optional<std::string> message = {};  ///< Empty when the link has closed.
  };

  explicit Channel(std::size_t longest_message);
  ~Channel();

  /// Listens on one address, or on all if the host is empty, and sends `greeting` over each new
  /// link. When links far outnumber `processes`, the oldest is closed. Port 0 takes a free one.
  /// Returns the port, or throws std::system_error.
  std::uint16_t listen(const Endpoint& endpoint, std::string_view greeting, int processes);
  /// Begins a link to each address of the endpoint; to none if its name does not resolve.
  void connect(const Endpoint& endpoint);
  void adopt(int link, FileDescriptor socket);
  /// The socket, which from now on blocks. Nothing has been read past the link's last message.
  FileDescriptor release(int link);
  std::vector<int> links() const;

  /// Gives up, and closes the link, if the peer has not taken the message in a second.
  void send(int link, std::string_view message);
  /// Whether the peer's kernel has acknowledged all that was sent, as it does for a stopped
  /// process.
  bool is_delivered(int link) const;

  /// At most one event of each link. Returns when anything comes, when woken or after `timeout`.
  std::vector<Event> wait(Duration timeout);
  /// The next message of the only link. Time in which this process is suspended does not count.
  std::optional<std::string> receive(Duration timeout);
  /// Any thread, or a signal handler, may call it.
  void wake() const;

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace collbench
