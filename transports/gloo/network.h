#pragma once

#include <gloo/context.h>
#include <gloo/transport/device.h>

#include <memory>
#include <string>
#include <vector>

#include "transports/control/control.h"

namespace collbench::gloo {

/// A group's connections, with one context for each interface.
using Contexts = std::vector<std::shared_ptr<::gloo::Context>>;

/// An address of each interface in GLOO_SOCKET_IFNAME. Throws if one has none.
std::vector<std::string> named_addresses();

/// One rank's TCP devices. Groups meet over the control channel, so Gloo needs no store.
class Network {
 public:
  /// Every rank calls this together. With no `addresses` it chooses one.
  Network(Control& ranks, std::vector<std::string> addresses, bool is_on_one_host);

  /// Every rank calls this together, as for Communicator::split. It is empty for a negative group.
  Contexts connect(int group, int position);

 private:
  Control& ranks_;
  std::vector<std::shared_ptr<::gloo::transport::Device>> devices_;
};

}  // namespace collbench::gloo
