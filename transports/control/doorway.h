#pragma once

// How a process gets a link to process 0. Process 0 speaks first, so that a token is never sent to
// some other program's port. The guest answers with a ticket, and is admitted or told why not.

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "transports/control/link.h"
#include "transports/control/tcp.h"

namespace collbench {

constexpr std::size_t kLongestToken = 512;

struct Ticket {
  enum class Purpose : std::uint8_t { kControl, kWatch };

  std::string token;
  int process = 0;
  int processes = 0;
  Purpose purpose = Purpose::kControl;
};

void fields(auto& wire, Ticket& t) { wire(t.token, t.process, t.processes, t.purpose); }

/// By process; empty where there is none.
using PeerLinks = std::vector<std::optional<Link>>;

/// Process 0's end. Strangers cost it bounded memory, and cannot hold up members.
class Doorway {
 public:
  Doorway(FileDescriptor listener, std::string token, int processes);

  /// Returns when every other process has come or after `patience`, of which each arrival leaves at
  /// least `grace`. Time in which this process is suspended does not count.
  PeerLinks admit(Ticket::Purpose purpose, std::chrono::nanoseconds patience,
                  std::chrono::nanoseconds grace = {});

  /// Why the last process that was turned away was; empty if none was.
  const std::string& last_refusal() const { return last_refusal_; }

 private:
  void accept_some();
  std::string objection_to(const Ticket& ticket, Ticket::Purpose purpose, PeerLinks& links) const;
  std::optional<int> examine(Link& link, const std::string& message, Ticket::Purpose purpose,
                             PeerLinks& links);

  FileDescriptor listener_;
  std::string token_;
  int processes_;
  std::deque<Link> strangers_;
  std::string last_refusal_;
};

struct Knock {
  std::optional<Link> link = {};
  std::string refusal = {};  ///< Empty if nobody answered.
};

/// Tries all the endpoints at once, and each once.
Knock knock(std::span<const Endpoint> endpoints, const Ticket& ticket, Deadline deadline);

}  // namespace collbench
