#pragma once

// How a process gets a link to process 0. Process 0 speaks first, so that a token is never sent to
// some other program's port. The other answers with a request, and is admitted or told why not.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "transports/control/channel.h"

namespace collbench {

constexpr std::size_t kLongestToken = 512;

struct JoinRequest {
  enum class Use : std::uint8_t { kControl, kWatch };

  std::string token;
  int process = 0;
  int processes = 0;
  Use use = Use::kControl;
};

void fields(auto& wire, JoinRequest& r) { wire(r.token, r.process, r.processes, r.use); }

/// By process; empty where there is none.
using PeerLinks = std::vector<std::optional<FileDescriptor>>;

/// Process 0's end. Strangers cost it bounded memory, and cannot hold up members.
class Listener {
 public:
  /// Throws std::system_error if it cannot listen there.
  Listener(const Endpoint& endpoint, std::string token, int processes);

  std::uint16_t port() const { return port_; }

  /// Returns when every other process has come or after `timeout`, of which each arrival leaves at
  /// least `grace`. Time in which this process is suspended does not count.
  PeerLinks admit(JoinRequest::Use use, Duration timeout, Duration grace = {});

  /// Why the last process that was turned away was; empty if none was.
  const std::string& last_refusal() const { return last_refusal_; }

 private:
  std::string refusal_of(const JoinRequest& request, JoinRequest::Use use,
                         const PeerLinks& links) const;

  Channel strangers_;
  std::uint16_t port_;
  std::string token_;
  int processes_;
  std::string last_refusal_;
};

struct JoinReply {
  std::optional<FileDescriptor> link = {};
  std::string refusal = {};  ///< Empty if nobody answered.
};

/// The other end. It tries all the endpoints at once, and each once.
JoinReply request_link(std::span<const Endpoint> endpoints, const JoinRequest& request,
                       Duration timeout);

}  // namespace collbench
