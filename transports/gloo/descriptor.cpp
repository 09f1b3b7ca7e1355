#include <array>

#include "transports/gloo/gloo_transport.h"

namespace collbench::gloo {

constexpr std::array kDevices = {DeviceKind::kCpu};

extern const TransportDescriptor kDescriptor = {
    .name = "gloo",
    .ranks = TransportDescriptor::Ranks::kProcesses,
    .devices = kDevices,
    .settings = {.recorded = "GLOO_SOCKET_IFNAME"},
    .describe = [](const TransportOptions&) { return open_transport({})->info().version; },
    .open = open_transport};

}  // namespace collbench::gloo
