#include "transports/launch/rendezvous_address.h"

#include "base/errors.h"
#include "base/hash.h"
#include "base/text.h"
#include "transports/control/listener.h"

namespace collbench {
namespace {

constexpr int kPortsTried = 4;
constexpr std::uint64_t kUsualPort = 29500;

std::string host_for(const Launcher& launcher) {
  if (launcher.is_on_one_host) return kLoopback;
  if (const auto host = environment().find("MASTER_ADDR"))
    return *host == "localhost" ? kLoopback : *host;
  if (const auto nodes = environment().find("SLURM_STEP_NODELIST")) return first_host_in(*nodes);
  throw UsageError("{} says that this is one of {} processes; set MASTER_ADDR to rank 0's host",
                   launcher.name, launcher.processes);
}

std::optional<std::uint64_t> port_in(const char* name, const std::optional<std::string>& text) {
  return text ? std::optional(parse_whole(*text, name, 1, 65535)) : std::nullopt;
}

std::vector<std::uint64_t> ports_for(const Launcher& launcher) {
  if (const auto port = chosen_port()) return {*port};
  const std::optional<std::uint64_t> given =
      port_in("MASTER_PORT", environment().find("MASTER_PORT"));
  const bool is_slurm = launcher.kind == Launcher::Kind::kSlurm;
  // torchrun's own store holds MASTER_PORT.
  if (launcher.kind != Launcher::Kind::kTorchrun && (given || !is_slurm))
    return {given.value_or(kUsualPort)};
  std::uint64_t first =
      is_slurm ? 20000 + derive(0, launcher.job) % 9000 : given.value_or(kUsualPort) + 1;
  if (first + kPortsTried > 65536) first -= kPortsTried + 1;
  std::vector<std::uint64_t> ports(kPortsTried);
  for (std::uint64_t& port : ports) port = first++;
  return ports;
}

std::string token_for(const Launcher& launcher) {
  if (const auto token = environment().token) return *token;
  if (launcher.kind == Launcher::Kind::kSlurm) return launcher.job;
  return environment().find("TORCHELASTIC_RUN_ID").value_or("");
}

}  // namespace

std::optional<std::uint16_t> chosen_port() { return port_in("COLLBENCH_PORT", environment().port); }

RendezvousAddress find_rendezvous_address(const Launcher& launcher) {
  RendezvousAddress address{{}, token_for(launcher)};
  if (address.token.size() > kLongestToken)
    throw UsageError("COLLBENCH_TOKEN has over {} characters", kLongestToken);
  const std::string host = host_for(launcher);
  for (const std::uint64_t port : ports_for(launcher))
    address.endpoints.push_back({host, static_cast<std::uint16_t>(port)});
  return address;
}

std::string first_host_in(std::string_view node_list) {
  std::string host;
  bool in_brackets = false;
  bool past_first = false;
  for (const char c : node_list) {
    if (c == ',' && !in_brackets) break;
    if (c == '[' || c == ']') {
      in_brackets = c == '[';
      past_first = false;
    } else if (in_brackets && (c == ',' || c == '-')) {
      past_first = true;
    } else if (!past_first) {
      host += c;
    }
  }
  return host;
}

}  // namespace collbench
