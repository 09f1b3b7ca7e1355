#include "transports/groups/host_location.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "base/environment.h"
#include "base/errors.h"
#include "base/machine.h"
#include "base/text.h"

namespace collbench {
namespace {

using NamesByHost = std::map<std::string, Words>;

std::string short_form(const std::string& host) { return host.substr(0, host.find('.')); }

/// What a topology may call each host, in lower case and with the best first.
NamesByHost names_of_hosts(std::span<const HostLocation> processes) {
  // mpirun may hand the node name of its own host to all. One that two hosts claim is neither's.
  std::map<std::string, std::set<std::string_view>> claims;
  for (const HostLocation& process : processes) {
    for (const std::string& name : {process.node_name, process.host})
      claims[in_lower_case(name)].insert(process.host);
  }
  NamesByHost names;
  for (const HostLocation& process : processes) {
    const std::string host = in_lower_case(process.host);
    const std::string node = in_lower_case(process.node_name);
    Words& own = names.try_emplace(process.host, Words{host, short_form(host)}).first->second;
    if (own.size() == 2 && !node.empty() && claims[node].size() == 1) own.insert(own.begin(), node);
  }
  return names;
}

/// From the leaf up. It is empty unless the address ends in one of the host's own `names`.
std::vector<std::string_view> switches_in(const HostLocation& process, const Words& names) {
  const std::vector<std::string_view> parts = split(process.pattern, '.');
  if (parts.back() != "node") return {};
  std::vector<std::string_view> switches;
  // A node's name may hold dots, so only the pattern says where it starts.
  std::string_view rest = process.address;
  for (std::size_t part = 1; part < parts.size(); ++part) {
    const std::size_t dot = rest.find('.');
    if (dot == std::string_view::npos) return {};
    if (dot > 0) switches.push_back(rest.substr(0, dot));
    rest.remove_prefix(dot + 1);
  }
  if (std::ranges::count(names, in_lower_case(rest)) == 0) return {};
  return {switches.rbegin(), switches.rend()};
}

/// Several switches of one tier come as a host list, which serves as their joint name.
Topology topology_from_slurm(std::span<const HostLocation> processes, const NamesByHost& names) {
  Topology topology;
  for (const HostLocation& process : processes) {
    if (topology.has_host(process.host)) continue;
    const std::vector<std::string_view> switches = switches_in(process, names.at(process.host));
    if (!switches.empty()) topology.add_host(process.host, switches.front());
    for (std::size_t tier = 1; tier < switches.size(); ++tier)
      topology.add_uplink(switches[tier - 1], switches[tier], "on " + process.host);
  }
  topology.validate();
  return topology;
}

std::string lacking_warning(std::string_view source, std::span<const std::string> hosts) {
  constexpr std::size_t kMostNamed = 64;
  const std::size_t named = std::min(hosts.size(), kMostNamed);
  return fmt::format("{} gives no switch for {}, which {} tested all the same: {}{}", source,
                     counted(hosts.size(), "host"), hosts.size() == 1 ? "is" : "are",
                     fmt::join(hosts.first(named), ", "),
                     named < hosts.size() ? " and those whose rack is null in the report" : "");
}

LocatedHosts locate_in(const Topology& topology, const NamesByHost& names,
                       std::string_view source) {
  std::map<std::string, std::string> found;
  Words lacking;
  for (const auto& [host, own] : names) {
    const auto name =
        std::ranges::find_if(own, [&](auto& each) { return topology.has_host(each); });
    if (name == own.end()) {
      lacking.push_back(host);
    } else {
      found[host] = *name;
    }
  }
  if (found.empty()) {
    throw UsageError("{} has none of this job's hosts ({}); its own are like {}", source,
                     listed(lacking), topology.first_host());
  }
  LocatedHosts located{topology.fabric_of(found)};
  if (!lacking.empty()) located.warnings.push_back(lacking_warning(source, lacking));
  return located;
}

}  // namespace

HostLocation own_location() {
  const auto variable = [](const char* name) { return environment().find(name).value_or(""); };
  return {host_name(), variable("SLURMD_NODENAME"), variable("SLURM_TOPOLOGY_ADDR"),
          variable("SLURM_TOPOLOGY_ADDR_PATTERN")};
}

LocatedHosts locate_hosts(std::span<const HostLocation> processes, const TopologyFile* file) {
  NamesByHost names = names_of_hosts(processes);
  if (file != nullptr) {
    LocatedHosts located = locate_in(file->topology, names, file->paths.front());
    located.warnings.insert(located.warnings.end(), file->warnings.begin(), file->warnings.end());
    return located;
  }
  try {
    const Topology topology = topology_from_slurm(processes, names);
    if (topology.first_host().empty()) return {};
    for (auto& [host, own] : names) own = {host};
    return locate_in(topology, names, "SLURM_TOPOLOGY_ADDR");
  } catch (const UsageError& error) {
    // Nobody asked for this topology, so it must not stop a run.
    return {.warnings = {fmt::format("SLURM_TOPOLOGY_ADDR is ignored: {}", error.what())}};
  }
}

std::vector<int> rack_numbers(const Fabric& fabric, std::span<const std::string> hosts) {
  if (fabric.switches.empty()) return {};
  std::map<std::optional<std::string_view>, int> numbers;
  std::vector<int> racks;
  for (const std::string& host : hosts) {
    std::optional<std::string_view> rack;
    if (const auto found = fabric.switches.find(host); found != fabric.switches.end())
      rack = found->second.front();
    racks.push_back(numbers.try_emplace(rack, numbers.size()).first->second);
  }
  return racks;
}

}  // namespace collbench
