#include "verify/run/census.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "kernels/base/text.h"
#include "kernels/cuda/cuda_device.h"
#include "kernels/host/machine.h"
#include "reports/version.h"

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

std::vector<std::string> warnings_for(const Setup& setup, std::span<const Entry> entries,
                                      std::span<const Case> cases) {
  std::vector<std::string> warnings;
  const auto stays_home = [](const Case& item) {
    if (item.reshard) return item.bus_factor(1) == 0;
    if (item.collective != Collective::kPermute) return item.partition->largest == 1;
    return std::ranges::all_of(item.pairing.pairs_for(item.partition->largest),
                               [](Pair pair) { return pair.source == pair.target; });
  };
  if (std::ranges::all_of(cases, stays_home))
    warnings.emplace_back("each call stays on one rank, so nothing crosses a link");
  std::set<const Partition*> seen;
  const auto leaves_out = [&](const Case& item) {
    return seen.insert(item.partition.get()).second &&
           std::ranges::count(item.partition->places, -1, &Partition::Place::group) > 0;
  };
  if (setup.purpose == Purpose::kSweep && std::ranges::any_of(cases, leaves_out)) {
    warnings.emplace_back("--groups leaves some ranks out, and those are not tested");
  }
  if (const auto loose = std::ranges::count_if(
          cases, [](const Case& item) { return item.terms.tolerance.has_value(); }))
    warnings.push_back("the profile gives a tolerance to " + counted(loose, "case"));
  if (!setup.injection.empty())
    warnings.push_back("this is a drill, with --inject " + setup.injection);
  if (setup.shared_gpu) {
    warnings.emplace_back("ranks share a GPU, so the times say nothing about its speed");
  } else if (const std::string crowded = crowding(entries); !crowded.empty()) {
    warnings.push_back(crowded);
  }
  return warnings;
}

std::map<std::string, std::string> options_of(const Launch& launch, const Settings& settings) {
  std::map<std::string, std::string> options;
  const Tuning& tuning = launch.tuning;
  if (tuning.registration != Registration::kNone)
    options["register"] = tuning.registration == Registration::kLocal ? "local" : "symmetric";
  if (tuning.is_non_blocking) options["init"] = "non-blocking";
  if (tuning.cta_policy)
    options["cta-policy"] = std::array{"default", "efficiency", "zero"}.at(*tuning.cta_policy);
  if (settings.uses_host_clock) options["clock"] = "host";
  if (settings.combining != Combining::kSlowest) options["combine"] = name_of(settings.combining);
  return options;
}

}  // namespace

std::string crowding(std::span<const Entry> entries) {
  struct Load {
    std::size_t ranks = 0;
    std::set<std::uint64_t> cpus;
    std::set<std::string> hosts;
  };
  std::map<std::string, Load> machines;
  for (const Entry& entry : entries) {
    Load& load = machines[entry.machine];
    ++load.ranks;
    add_cpus(entry.info.cpu_binding, load.cpus);
    load.hosts.insert(entry.info.host);
  }
  for (const auto& [machine, load] : machines) {
    if (load.cpus.empty() || load.ranks <= load.cpus.size()) continue;
    return fmt::format("{} ranks share {} on {}, so times include waiting for one", load.ranks,
                       counted(load.cpus.size(), "CPU"),
                       listed(std::vector(load.hosts.begin(), load.hosts.end())));
  }
  return {};
}

Entry entry_for(const Device& device, const std::string& host, std::uint64_t needed_bytes) {
  const DeviceInfo info = device.info();
  return {{host, cpu_binding(), info.name, info.uuid, info.pci_address, info.index, getpid()},
          needed_bytes,
          device.available_bytes(),
          machine_id()};
}

std::string why_too_large(std::span<const Entry> entries) {
  std::map<std::string, std::uint64_t> needed;
  const auto pool_of = [](const RankInfo& info) {
    return info.gpu_uuid.empty() ? info.host : info.gpu_uuid + " on " + info.host;
  };
  for (const Entry& entry : entries) needed[pool_of(entry.info)] += entry.needed_bytes;
  for (const Entry& entry : entries) {
    const std::string pool = pool_of(entry.info);
    if (needed[pool] <= entry.available_bytes) continue;
    return fmt::format("the largest case needs {} of memory on {}, which has {} available",
                       readable_bytes(needed[pool]), pool, readable_bytes(entry.available_bytes));
  }
  return {};
}

Setup initial_setup(const Launch& launch, const Settings& settings,
                    std::vector<std::string> command) {
  return {.version = std::string(collbench_version()),
          .started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))),
          .command = std::move(command),
          .transport = std::string(name_of(launch.transport)),
          .device = std::string(name_of(launch.device)),
          .launcher = launch.launcher.name,
          .world_size = launch.ranks(),
          .shared_gpu = launch.share_gpu,
          .timing = std::string(name_of(settings.timing)),
          .checked = settings.check,
          .options = options_of(launch, settings),
          .settings = library_settings()};
}

void complete_setup(Setup& setup, const Job& job, std::span<const Entry> entries,
                    std::span<const Case> cases) {
  const TransportInfo transport = job.transport().info();
  setup.transport_version = transport.version;
  setup.transport_library = transport.library;
  setup.settings = library_settings();
  setup.cases_planned = cases.size();
  if (job.launch().device == DeviceKind::kCuda) {
    const CudaStatus cuda = cuda_status();
    setup.cuda_runtime = cuda.runtime_version;
    setup.cuda_driver = cuda.driver_version;
    setup.nvidia_driver = nvidia_driver_version();
  }
  for (const Entry& entry : entries) setup.ranks.push_back(entry.info);
  for (std::string& warning : warnings_for(setup, entries, cases))
    setup.warnings.push_back(std::move(warning));
}

}  // namespace collbench
