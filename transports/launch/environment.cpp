#include "transports/launch/environment.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <fstream>

#include "base/errors.h"
#include "base/text.h"
#include "transports/groups/groups.h"

namespace collbench {
namespace {

struct LauncherVariables {
  Launcher::Kind kind;
  const char* name;
  const char* process;
  const char* processes;
  const char* on_this_host;
};

// Launchers nest, so the innermost come first. A batch script has no SLURM_STEP_NUM_TASKS.
constexpr std::array<LauncherVariables, 5> kLaunchers = {{
    {Launcher::Kind::kCollbench, "collbench", kWorkerIndexVariable, kWorkerCountVariable,
     kWorkerCountVariable},
    {Launcher::Kind::kMpi, "mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {Launcher::Kind::kMpi, "mpiexec", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {Launcher::Kind::kPlain, "WORLD_SIZE", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
    {Launcher::Kind::kSlurm, "srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS",
     "SLURM_STEP_TASKS_PER_NODE"},
}};

bool is_recorded(std::string name) {
  const auto starts = [&](std::string_view prefix) { return name.starts_with(prefix); };
  constexpr std::array kAllowed = {
      "NCCL_", "OMPI_MCA_", "MPIR_CVAR_", "I_MPI_", "UCX_",
      "UCC_",  "FI_",       "HCOLL_",     "SHARP_", "CUDA_VISIBLE_DEVICES"};
  // What a launcher passes to its ranks includes the job's key and addresses.
  constexpr std::array kPrivate = {"OMPI_MCA_orte_",
                                   "OMPI_MCA_ess",
                                   "OMPI_MCA_pmix",
                                   "OMPI_MCA_initial_wdir",
                                   "OMPI_MCA_shmem_RUNTIME",
                                   "MPIR_CVAR_CH3_INTERFACE_HOSTNAME",
                                   "I_MPI_HYDRA_UUID",
                                   "I_MPI_INFO_",
                                   "FI_PSM2_UUID",
                                   "FI_PSM3_UUID",
                                   "FI_OPX_UUID"};
  if (std::ranges::none_of(kAllowed, starts) || std::ranges::any_of(kPrivate, starts)) return false;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  constexpr std::array kSecrets = {"TOKEN", "SECRET", "PASSW", "CREDENTIAL", "_KEY"};
  return std::ranges::none_of(kSecrets, [&](auto word) { return name.find(word) != name.npos; });
}

/// Adds a NAME=value line, unless the name has a value already.
void add_setting(std::string_view line, std::map<std::string, std::string>& settings) {
  const std::size_t equals = line.find('=');
  const std::string name(trim(line.substr(0, equals)));
  if (equals != std::string_view::npos && is_recorded(name)) {
    settings.emplace(name, trim(line.substr(equals + 1)));
  }
}

}  // namespace

std::optional<std::string> variable(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Launcher find_launcher() {
  if (variable("COLLBENCH_ALONE") == "1" && !variable(kWorkerIndexVariable) &&
      !variable(kSupervisedVariable))
    return {};
  for (const LauncherVariables& known : kLaunchers) {
    const auto process = variable(known.process);
    const auto processes = variable(known.processes);
    if (!process || !processes) continue;
    // srun --mpi=pmi2 sets mpiexec's variables too.
    if (std::string_view(known.name) == "mpiexec" && !variable(known.on_this_host) &&
        variable("SLURM_STEP_NUM_TASKS") == processes) {
      continue;
    }
    const std::uint64_t count = parse_whole(*processes, known.processes, 1, kMostRanks);
    const auto index = static_cast<int>(parse_whole(*process, known.process, 0, count - 1));
    // One task of srun or torchrun is how people get a shell or a node, not a request for MPI.
    if (count == 1 && known.kind != Launcher::Kind::kMpi) return {};
    const bool is_torchrun =
        known.kind == Launcher::Kind::kPlain && variable("TORCHELASTIC_RUN_ID");
    return {is_torchrun ? Launcher::Kind::kTorchrun : known.kind,
            is_torchrun ? "torchrun" : known.name, index, static_cast<int>(count),
            variable(known.on_this_host) == processes};
  }
  // Running alone would pass without having crossed a link.
  if (const auto size = variable("WORLD_SIZE"); size && size != "1") {
    throw UsageError(fmt::format(
        "WORLD_SIZE is {} but RANK is not set; set RANK, or unset WORLD_SIZE", quote(*size)));
  }
  if (const auto rank = variable("RANK"); rank && (rank != "0" || variable("MASTER_ADDR")))
    throw UsageError(fmt::format(
        "RANK is {} but WORLD_SIZE is not set; set WORLD_SIZE, or unset RANK", quote(*rank)));
  return {};
}

std::string job_name() {
  std::string name;
  for (const char* const part : {"SLURM_JOB_ID", "SLURM_STEP_ID", "PMIX_NAMESPACE"})
    name += variable(part).value_or("") + ".";
  return name == "..." ? "" : name;
}

std::vector<std::string> settings_files() {
  return {variable("NCCL_CONF_FILE").value_or(variable("HOME").value_or("") + "/.nccl.conf"),
          "/etc/nccl.conf"};
}

std::map<std::string, std::string> library_settings() {
  std::map<std::string, std::string> settings;
  for (char** entry = environ; *entry != nullptr; ++entry) add_setting(*entry, settings);
  for (const std::string& file : settings_files()) {
    std::ifstream stream(file);
    for (std::string line; std::getline(stream, line);) add_setting(line, settings);
  }
  return settings;
}

}  // namespace collbench
