#include "transports/gloo/network.h"

#include <fmt/format.h>
#include <gloo/common/error.h>
#include <gloo/transport/context.h>
#include <gloo/transport/tcp/device.h>

#include <algorithm>
#include <chrono>
#include <functional>

#include "base/environment.h"
#include "base/errors.h"
#include "base/text.h"
#include "transports/control/channel.h"
#include "transports/control/interfaces.h"

namespace collbench::gloo {
namespace {

/// Deadlines are the watchdog's, which can name the rank. Gloo's would close every connection.
constexpr std::chrono::hours kNoDeadline{24 * 365};

/// A context with a connection from each member to each other one.
class FullMesh final : public ::gloo::Context {
 public:
  FullMesh(std::shared_ptr<::gloo::transport::Device> device, int position, int members)
      : Context(position, members) {
    device_ = std::move(device);
    transportContext_ = device_->createContext(position, members);
    setTimeout(kNoDeadline);
    transportContext_->setTimeout(kNoDeadline);
  }

  /// Gives the address at which this member waits for each peer. All ranks get everyone's, so the
  /// zeros that make up most of one are left off.
  std::vector<std::string> listen() {
    std::vector<std::string> addresses(size);
    for (int peer = 0; peer < size; ++peer) {
      if (peer == rank) continue;
      const std::vector<char> bytes = transportContext_->createPair(peer)->address().bytes();
      addresses[peer].assign(bytes.begin(), bytes.end());
      addresses[peer].erase(addresses[peer].find_last_not_of('\0') + 1);
    }
    return addresses;
  }

  void connect(int peer, const std::string& address) {
    std::vector<char> bytes(address.begin(), address.end());
    bytes.resize(getPair(peer)->address().bytes().size());
    getPair(peer)->connect(bytes);
  }
};

/// What a rank tells the others for a new context.
struct MemberAddresses {
  int group = 0;
  int position = 0;
  std::vector<std::string> by_peer = {};
};

void fields(auto& wire, MemberAddresses& m) { wire(m.group, m.position, m.by_peer); }

std::string default_address(Control& ranks, bool is_on_one_host) {
  if (is_on_one_host) return kLoopback;
  // A host's own name often resolves to loopback, but the control channel is known to get through.
  std::string own = ranks.local_address();
  std::string of_leader = ranks.broadcast(own);
  // Only a process on rank 0's host can have reached it over loopback.
  if (is_loopback(own)) return of_leader;
  if (!own.empty()) return own;
  const std::vector<std::string> outward = outward_addresses();
  return outward.empty() ? kLoopback : outward.front();
}

}  // namespace

std::vector<std::string> named_addresses() {
  const std::string names = environment().find("GLOO_SOCKET_IFNAME").value_or("");
  const std::vector<InterfaceAddress> known = interface_addresses();
  std::vector<std::string> addresses;
  for (const std::string_view word : split(names, ',')) {
    const std::string_view name = trim(word);
    if (name.empty()) continue;
    const auto found = std::ranges::find(known, name, &InterfaceAddress::interface);
    if (found != known.end()) {
      addresses.push_back(found->address);
      continue;
    }
    Words choices;
    for (const InterfaceAddress& each : known) {
      if (std::ranges::count(choices, each.interface) == 0) choices.push_back(each.interface);
    }
    throw RunError(FailureSource::kTransport,
                   fmt::format("GLOO_SOCKET_IFNAME names {}, but the interfaces that are up and "
                               "have an address are {}",
                               quote(name), listed(choices)));
  }
  return addresses;
}

Network::Network(Control& ranks, std::vector<std::string> addresses, bool is_on_one_host)
    : ranks_(ranks) {
  const std::string fallback = default_address(ranks, is_on_one_host);
  if (addresses.empty()) addresses.push_back(fallback);
  const bool is_alike = decide(ranks, addresses.size(), [](const auto& counts) {
    return std::ranges::min(counts) == std::ranges::max(counts);
  });
  if (!is_alike)
    throw SharedError("GLOO_SOCKET_IFNAME must name as many interfaces on every rank", false,
                      FailureSource::kTransport);
  for (const std::string& address : addresses) {
    ::gloo::transport::tcp::attr attributes;
    attributes.hostname = address;
    devices_.push_back(::gloo::transport::tcp::CreateDevice(attributes));
  }
}

Contexts Network::connect(int group, int position) {
  const auto members =
      static_cast<int>(std::ranges::count(decide(ranks_, group, std::identity{}), group));
  Contexts contexts;
  for (const auto& device : devices_) {
    const auto mesh = group < 0 ? nullptr : std::make_shared<FullMesh>(device, position, members);
    MemberAddresses own{group, position};
    if (mesh) own.by_peer = mesh->listen();
    std::vector<MemberAddresses> all = decide(ranks_, own, std::identity{});
    if (!mesh) continue;
    // Each connection waits for its other end, so all members must make them in one order.
    for (const MemberAddresses& peer : all) {
      if (peer.group != group || peer.position == position) continue;
      try {
        mesh->connect(peer.position, peer.by_peer.at(position));
      } catch (const ::gloo::Exception& error) {
        throw RunError(FailureSource::kTransport,
                       fmt::format("Gloo cannot connect to rank {}: {}; set GLOO_SOCKET_IFNAME to "
                                   "an interface by which all hosts reach each other",
                                   &peer - all.data(), error.what()));
      }
    }
    contexts.push_back(mesh);
  }
  return contexts;
}

}  // namespace collbench::gloo
