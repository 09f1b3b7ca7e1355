#include "verify/run/inventory.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/machine.h"
#include "base/resources.h"
#include "base/text.h"
#include "transports/groups/groups.h"
#include "transports/launch/library_settings.h"

namespace collbench {
namespace {

/// Adds the CPUs of a list such as "0-3,8".
void add_cpus(std::string_view list, std::set<std::uint64_t>& cpus) {
  if (list.empty()) return;
  for (const std::string_view range : split(list, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const std::uint64_t last = parse_whole(ends.back(), "a CPU", 0, 1 << 20);
    for (auto cpu = parse_whole(ends.front(), "a CPU", 0, last); cpu <= last; ++cpu)
      cpus.insert(cpu);
  }
}

struct Load {
  std::size_t ranks = 0;
  std::set<std::uint64_t> cpus;
  std::set<std::string> hosts;
};

std::map<std::string, Load> loads_by_machine(std::span<const RankInventory> entries) {
  std::map<std::string, Load> machines;
  for (const RankInventory& entry : entries) {
    Load& load = machines[entry.machine];
    ++load.ranks;
    add_cpus(entry.info.cpu_binding, load.cpus);
    load.hosts.insert(entry.info.host);
  }
  return machines;
}

}  // namespace

std::vector<std::string> library_warnings(std::span<const RankInventory> entries) {
  std::map<std::string, std::vector<int>> ranks_by_file;
  std::map<std::string, std::vector<int>> ranks_by_warning;
  for (int rank = 0; rank < std::ssize(entries); ++rank) {
    ranks_by_file[entries[rank].library].push_back(rank);
    for (const std::string& text : entries[rank].library_warnings)
      ranks_by_warning[text].push_back(rank);
  }
  Words warnings;
  for (const auto& [text, ranks] : ranks_by_warning) {
    const bool is_everywhere = ranks.size() == entries.size();
    warnings.push_back(is_everywhere ? text
                                     : fmt::format("on {}, {}", numbered("rank", ranks), text));
  }
  if (ranks_by_file.size() > 1)
    warnings.push_back(difference_warning("the library's file", ranks_by_file));
  return warnings;
}

int cpus_for_each_rank(std::span<const RankInventory> entries) {
  std::size_t least = kMostRanks;
  for (const auto& [machine, load] : loads_by_machine(entries))
    least = std::min(least, load.cpus.size() / load.ranks);
  return std::max(static_cast<int>(least), 1);
}

std::string crowding(std::span<const RankInventory> entries) {
  for (const auto& [machine, load] : loads_by_machine(entries)) {
    if (load.cpus.empty() || load.ranks <= load.cpus.size()) continue;
    return fmt::format("{} ranks share {} on {}, so times include waiting for one", load.ranks,
                       counted(load.cpus.size(), "CPU"),
                       listed(std::vector(load.hosts.begin(), load.hosts.end())));
  }
  return {};
}

std::map<std::string, int> idle_gpus(std::span<const RankInventory> entries) {
  std::map<std::string, std::set<std::string>> unused;
  for (const RankInventory& entry : entries)
    unused[entry.info.host].insert(entry.visible_gpus.begin(), entry.visible_gpus.end());
  for (const RankInventory& entry : entries) unused[entry.info.host].erase(entry.info.gpu_uuid);
  std::map<std::string, int> idle;
  for (const auto& [host, gpus] : unused) {
    if (!gpus.empty()) idle[host] = static_cast<int>(gpus.size());
  }
  return idle;
}

std::string hidden_gpus(std::span<const RankInventory> entries) {
  std::map<std::string, std::set<std::string>> used;
  for (const RankInventory& entry : entries) used[entry.info.host].insert(entry.info.gpu_uuid);
  std::set<std::string> hosts;
  for (const RankInventory& entry : entries) {
    const std::set<std::string> visible(entry.visible_gpus.begin(), entry.visible_gpus.end());
    if (!entry.info.gpu_uuid.empty() && !visible.empty() &&
        !std::ranges::includes(visible, used[entry.info.host]))
      hosts.insert(entry.info.host);
  }
  if (hosts.empty()) return {};
  return fmt::format(
      "the processes on {} do not see each other's GPUs, so the library may not find NVLink; "
      "under Slurm, use --gpus-per-node and not --gpus-per-task",
      listed(std::vector(hosts.begin(), hosts.end())));
}

RankInventory inventory_of(const Device& device, const std::string& host,
                           std::uint64_t needed_bytes) {
  const DeviceInfo info = device.info();
  return {{host, cpu_binding(), info.name, info.uuid, info.pci_address, info.index, getpid()},
          needed_bytes,
          device.available_bytes(),
          machine_id()};
}

void note_racks(const Fabric& fabric, std::span<RankInventory> entries) {
  for (RankInventory& entry : entries) {
    if (const auto found = fabric.switches.find(entry.info.host); found != fabric.switches.end())
      entry.info.rack = found->second.front();
  }
}

std::vector<std::string> nvlink_domains(std::span<const RankInventory> entries) {
  std::vector<std::string> domains;
  for (const RankInventory& entry : entries) domains.push_back(entry.info.nvlink_domain);
  if (std::ranges::all_of(domains, &std::string::empty)) domains.clear();
  return domains;
}

std::string why_too_large(std::span<const RankInventory> entries) {
  std::map<std::string, std::uint64_t> needed;
  const auto pool_of = [](const RankInfo& info) {
    return info.gpu_uuid.empty() ? info.host : info.gpu_uuid + " on " + info.host;
  };
  for (const RankInventory& entry : entries) needed[pool_of(entry.info)] += entry.needed_bytes;
  for (const RankInventory& entry : entries) {
    const std::string pool = pool_of(entry.info);
    if (needed[pool] <= entry.available_bytes) continue;
    return fmt::format("the largest case needs {} of memory on {}, which has {} available",
                       readable_bytes(needed[pool]), pool, readable_bytes(entry.available_bytes));
  }
  return {};
}

}  // namespace collbench
