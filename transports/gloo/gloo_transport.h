#pragma once

// What needs Gloo's headers, and so has a stub in absent.cpp.

#include <memory>

#include "transports/descriptor.h"

namespace collbench::gloo {

/// Throws in a build without Gloo, or if GLOO_SOCKET_IFNAME names no interface of this host.
std::unique_ptr<Transport> open_transport(const TransportRequest& request);

}  // namespace collbench::gloo
