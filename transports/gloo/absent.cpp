// Takes the place of the Gloo sources in a build without them.

#include <stdexcept>

#include "transports/gloo/gloo_transport.h"

namespace collbench::gloo {

std::unique_ptr<Transport> open_transport(const TransportRequest& /*request*/) {
  throw std::runtime_error("this collbench was built without Gloo");
}

}  // namespace collbench::gloo
