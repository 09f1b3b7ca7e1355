#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace collbench {

using Deadline = std::chrono::steady_clock::time_point;

/// For poll and its kin: at least 0, and rounded up.
int milliseconds_until(Deadline deadline);

/// Short messages over a TCP socket. A peer that fails or breaks the rules only closes the link.
class Link {
 public:
  explicit Link(FileDescriptor socket);

  /// Gives up, and closes the link, if the peer takes nothing for a second.
  void send(std::string_view message);

  /// The next message, if all of it has come. It never reads past that message's end.
  std::optional<std::string> receive(std::size_t longest);
  std::optional<std::string> receive_by(Deadline deadline, std::size_t longest);

  bool is_closed() const { return closed_; }
  /// Whether the peer's kernel has acknowledged all that was sent, as it does for a stopped
  /// process.
  bool is_delivered() const;

  int descriptor() const { return socket_.get(); }
  /// The socket, which from now on blocks.
  FileDescriptor release() &&;

 private:
  FileDescriptor socket_;
  std::string inbox_;
  bool closed_ = false;
};

}  // namespace collbench
