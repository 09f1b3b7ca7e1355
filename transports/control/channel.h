#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "transports/control/doorway.h"

namespace collbench {

/// A process's links, waited for together at a cost that does not depend on how many are quiet.
/// Only `bell` may be used from another thread.
class Channel {
 public:
  static constexpr std::size_t kLongestMessage = std::size_t{1} << 20;

  struct Event {
    int process = 0;
    std::optional<std::string> message = {};  ///< Empty when the link has closed.
  };

  Channel();

  void adopt(PeerLinks links);

  bool has(int process) const { return process < std::ssize(links_) && links_[process]; }
  bool is_delivered(int process) const { return links_[process]->is_delivered(); }
  void send(int process, std::string_view message) { links_[process]->send(message); }

  /// Returns at the first event, when the bell is rung, or at the deadline.
  std::vector<Event> wait(Deadline deadline);

  /// For `ring`.
  int bell() const { return bell_.get(); }

 private:
  void watch(int descriptor, int process);

  FileDescriptor poller_;
  FileDescriptor bell_;
  PeerLinks links_;
};

/// A signal handler may call it.
void ring(int bell);

}  // namespace collbench
