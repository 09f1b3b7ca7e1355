#include "verify/run/rank_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "base/text.h"

namespace collbench {
namespace {

bool starts_with_any(const std::string& name, std::span<const char* const> prefixes) {
  return std::ranges::any_of(prefixes, [&](const char* start) { return name.starts_with(start); });
}

/// Set by a launcher for itself, or for one process or host.
bool belongs_to_launcher(const std::string& name) {
  return starts_with_any(
      name, std::array{"OMPI_MCA_plm", "OMPI_MCA_rmaps", "OMPI_MCA_mpi_oversubscribe",
                       "MPIR_CVAR_CH3_INTERFACE_HOSTNAME", "I_MPI_HYDRA_", "I_MPI_INFO_",
                       "I_MPI_PIN_INFO", "I_MPI_PIN_MAPPING"});
}

bool differs_by_design(const std::string& name) {
  return belongs_to_launcher(name) ||
         starts_with_any(name,
                         std::array{"CUDA_VISIBLE_DEVICES", "NCCL_HOSTID", "NCCL_DEBUG_FILE"});
}

/// The processes that have each value of a setting.
std::map<std::optional<std::string>, std::vector<int>> holders_of(
    const std::string& name, std::span<const LibrarySettings> processes) {
  std::map<std::optional<std::string>, std::vector<int>> holders;
  for (int process = 0; process < std::ssize(processes); ++process) {
    const auto found = processes[process].find(name);
    holders[found == processes[process].end() ? std::nullopt : std::optional(found->second)]
        .push_back(process);
  }
  return holders;
}

}  // namespace

std::vector<LibrarySettings> gather_settings(Control& processes, const LibrarySettings& own) {
  std::vector<std::string> words;
  for (const auto& [name, value] : own) words.insert(words.end(), {name, value});
  std::vector<LibrarySettings> all;
  for (const std::vector<std::string>& of_process : gather_values(processes, words)) {
    LibrarySettings& settings = all.emplace_back();
    for (std::size_t i = 0; i + 1 < of_process.size(); i += 2)
      settings[of_process[i]] = of_process[i + 1];
  }
  return all;
}

std::vector<std::string> settings_warnings(std::span<const LibrarySettings> processes,
                                           int ranks_per_process) {
  std::set<std::string> names;
  for (const LibrarySettings& settings : processes) {
    for (const auto& setting : settings) names.insert(setting.first);
  }
  std::vector<std::string> warnings;
  for (const std::string& name : names) {
    const auto holders = holders_of(name, processes);
    if (holders.size() == 1 || differs_by_design(name)) continue;
    std::vector<std::string> parts;
    for (const auto& [value, holding] : holders) {
      std::vector<int> ranks;
      for (const int process : holding) {
        for (int own = 0; own < ranks_per_process; ++own)
          ranks.push_back(process * ranks_per_process + own);
      }
      parts.push_back(
          fmt::format("{} on {}", value ? quote(*value) : "unset", numbered("rank", ranks)));
    }
    warnings.push_back(fmt::format("{} differs between ranks: {}", name, listed(parts)));
  }
  return warnings;
}

std::string settings_prefix(std::span<const LibrarySettings> processes) {
  std::string words;
  for (const auto& [name, value] : processes.front()) {
    if (belongs_to_launcher(name) ||
        (differs_by_design(name) && holders_of(name, processes).size() > 1))
      continue;
    words += shell_word(fmt::format("{}={}", name, value)) + " ";
  }
  return words.empty() ? "" : "env " + words;
}

}  // namespace collbench
