#include "verify/run/setup.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/machine.h"
#include "base/text.h"
#include "base/version.h"
#include "kernels/cuda/cuda_device.h"
#include "transports/launch/library_settings.h"
#include "verify/plan/demands.h"

namespace collbench {
namespace {

std::vector<std::string> warnings_for(const Setup& setup, std::span<const RankInventory> entries,
                                      std::span<const Case> cases) {
  std::vector<std::string> warnings = library_warnings(entries);
  const auto stays_home = [](const Case& item) {
    return !item.crosses_link(item.partition->largest);
  };
  if (std::ranges::all_of(cases, stays_home))
    warnings.emplace_back("each call stays on one rank, so nothing crosses a link");
  std::set<const Partition*> seen;
  const auto leaves_out = [&](const Case& item) {
    return seen.insert(item.partition.get()).second &&
           std::ranges::count(item.partition->places, -1, &Partition::Place::group) > 0;
  };
  if (setup.purpose == Purpose::kSweep && !setup.workload && std::ranges::any_of(cases, leaves_out))
    warnings.emplace_back("--groups leaves some ranks out, and those are not tested");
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
  if (std::string hidden = hidden_gpus(entries); !hidden.empty() && !setup.shared_gpu)
    warnings.push_back(std::move(hidden));
  return warnings;
}

std::map<std::string, std::string> options_of(const Launch& launch, const Settings& settings) {
  std::map<std::string, std::string> options;
  // A path says nothing that the library's version does not.
  for (const auto& [name, value] : launch.transport_options) {
    if (!find_transport_option(name).second->choices.empty()) options[name] = value;
  }
  if (settings.uses_host_clock) options["clock"] = "host";
  if (settings.combining != Combining::kSlowest) options["combine"] = name_of(settings.combining);
  return options;
}

}  // namespace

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

void complete_setup(Setup& setup, const ProcessContext& process,
                    std::span<const RankInventory> entries, std::span<const Case> cases) {
  const TransportInfo transport = process.transport().info();
  setup.transport_version = transport.version;
  setup.transport_library = transport.library;
  setup.settings = library_settings();
  setup.cases_planned = cases.size();
  setup.demands.merge(demands_of(cases));
  if (process.launch().device == DeviceKind::kCuda) {
    const CudaStatus cuda = cuda_status();
    setup.cuda_runtime = cuda.runtime_version;
    setup.cuda_driver = cuda.driver_version;
    setup.nvidia_driver = nvidia_driver_version();
  }
  for (const RankInventory& entry : entries) setup.ranks.push_back(entry.info);
  for (std::string& warning : warnings_for(setup, entries, cases))
    setup.warnings.push_back(std::move(warning));
}

}  // namespace collbench
