#include "transports/launch/launcher.h"

#include <array>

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

std::string job_name_in(const Environment& variables) {
  std::string name;
  for (const char* const part : {"SLURM_JOB_ID", "SLURM_STEP_ID", "PMIX_NAMESPACE"})
    name += variables.find(part).value_or("") + ".";
  return name == "..." ? "" : name;
}

/// Otherwise a stale variable would let each process of the real launcher pass alone.
void refuse_larger_job(const LauncherVariables& lone, const Environment& variables) {
  for (const LauncherVariables& other : kLaunchers) {
    const std::string processes = variables.find(other.processes).value_or("1");
    if (processes == "1" || !variables.find(other.process)) continue;
    throw UsageError(
        "{} is 1 but {} is {}, so each process might test only itself; unset the variables that "
        "are left over, or set COLLBENCH_ALONE=1 if that is meant",
        lone.processes, other.processes, quote(processes));
  }
}

}  // namespace

Launcher find_launcher(const Environment& variables) {
  if (variables.is_alone && !variables.find(kWorkerIndexVariable) && !variables.supervisor_folder)
    return {};
  for (const LauncherVariables& known : kLaunchers) {
    const auto process = variables.find(known.process);
    const auto processes = variables.find(known.processes);
    if (!process || !processes) continue;
    // srun --mpi=pmi2 sets mpiexec's variables too.
    if (std::string_view(known.name) == "mpiexec" && !variables.find(known.on_this_host) &&
        variables.find("SLURM_STEP_NUM_TASKS") == processes) {
      continue;
    }
    const std::uint64_t count = parse_whole(*processes, known.processes, 1, kMostRanks);
    const auto index = static_cast<int>(parse_whole(*process, known.process, 0, count - 1));
    if (count == 1 && !variables.is_alone) refuse_larger_job(known, variables);
    // One task of srun or torchrun is how people get a shell or a node, not a request for MPI.
    if (count == 1 && known.kind != Launcher::Kind::kMpi) return {};
    const bool is_torchrun =
        known.kind == Launcher::Kind::kPlain && variables.find("TORCHELASTIC_RUN_ID");
    return {is_torchrun ? Launcher::Kind::kTorchrun : known.kind,
            is_torchrun ? "torchrun" : known.name,
            index,
            static_cast<int>(count),
            variables.find(known.on_this_host) == processes,
            job_name_in(variables),
            known.processes};
  }
  // Running alone would pass without having crossed a link.
  if (const auto size = variables.find("WORLD_SIZE"); size && size != "1") {
    throw UsageError("WORLD_SIZE is {} but RANK is not set; set RANK, or unset WORLD_SIZE",
                     quote(*size));
  }
  if (const auto rank = variables.find("RANK");
      rank && (rank != "0" || variables.find("MASTER_ADDR")))
    throw UsageError("RANK is {} but WORLD_SIZE is not set; set WORLD_SIZE, or unset RANK",
                     quote(*rank));
  return {};
}

}  // namespace collbench
