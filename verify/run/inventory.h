#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "kernels/device.h"
#include "reports/records/report.h"
#include "transports/groups/fabric.h"

namespace collbench {

/// What a rank says of itself before the first case.
struct RankInventory {
  RankInfo info = {};
  std::uint64_t needed_bytes = 0;
  std::uint64_t available_bytes = 0;
  std::string machine = {};
  std::vector<std::string> visible_gpus = {};  ///< The UUIDs of all that its process sees.
  std::string library = {};                    ///< The transport's file.
  std::vector<std::string> library_warnings = {};
};

void fields(auto& wire, RankInventory& e) {
  wire(e.info.host, e.info.cpu_binding, e.info.device, e.info.gpu_uuid, e.info.gpu_pci_address,
       e.info.gpu_index, e.info.pid, e.info.nvlink_domain, e.needed_bytes, e.available_bytes,
       e.machine, e.visible_gpus, e.library, e.library_warnings);
}

RankInventory inventory_of(const Device& device, const std::string& host,
                           std::uint64_t needed_bytes);

void note_racks(const Fabric& fabric, std::span<RankInventory> entries);

/// As a `Fabric` holds them.
std::vector<std::string> nvlink_domains(std::span<const RankInventory> entries);

/// Why the ranks that share a host's or a GPU's memory do not fit in it; empty if they do.
std::string why_too_large(std::span<const RankInventory> entries);

/// A warning if some machine has more ranks than CPUs for them; otherwise empty.
std::string crowding(std::span<const RankInventory> entries);

/// By host, how many of the GPUs that its processes see no rank uses. Hosts with none are left out.
std::map<std::string, int> idle_gpus(std::span<const RankInventory> entries);

/// A warning if some rank cannot see the GPU of another on its host; otherwise empty.
std::string hidden_gpus(std::span<const RankInventory> entries);

/// Those of the ranks' libraries, and one if the ranks did not all load the same file.
std::vector<std::string> library_warnings(std::span<const RankInventory> entries);

/// On the machine that has fewest to spare; at least 1.
int cpus_for_each_rank(std::span<const RankInventory> entries);

}  // namespace collbench
