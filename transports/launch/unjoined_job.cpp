#include "transports/launch/unjoined_job.h"

#include <fmt/format.h>

#include <array>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <utility>

#include "base/text.h"

namespace collbench {
namespace {

/// A process's rank, and the job's size. PMIx has no variable for the size, so it comes last.
constexpr auto kRankAndSizeVariables = std::to_array<std::pair<const char*, const char*>>({
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PALS_RANKID", "PMI_SIZE"},
    {"ALPS_APP_PE", "PMI_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"PMI_ID", "PMI_SIZE"},
    {"PMIX_RANK", "PMI_SIZE"},
});

/// How many nodes or tasks Slurm, Torque, Grid Engine or LSF gave the job.
constexpr std::array kAllocationVariables = {
    "SLURM_JOB_NUM_NODES", "SLURM_NNODES", "SLURM_NTASKS",
    "PBS_NUM_NODES",       "NHOSTS",       "LSB_DJOB_NUMPROC"};

/// Not salloc's shell, which is also a step of one task.
bool is_lone_srun_task() {
  return environment().find("SLURM_STEP_NUM_TASKS") == "1" &&
         environment().find("SLURM_STEP_ID") != "4294967290";
}

std::optional<std::string> sign_of_launcher() {
  for (const auto& [rank_name, size_name] : kRankAndSizeVariables) {
    const auto rank = environment().find(rank_name);
    if (!rank) continue;
    const auto size = environment().find(size_name);
    if (rank == "0" && (size ? size == "1" : is_lone_srun_task())) break;
    return fmt::format("{} is {}, from a launcher that collbench cannot join", rank_name,
                       quote(*rank));
  }
  return {};
}

std::optional<std::string> sign_of_allocation() {
  for (const char* const name : kAllocationVariables) {
    if (const auto count = environment().find(name); count && count != "1" && !is_lone_srun_task())
      return fmt::format("{} is {}, but no launcher started collbench", name, quote(*count));
  }
  // PBS Pro gives only a file, with a line for each task.
  std::ifstream nodes(environment().find("PBS_NODEFILE").value_or(""));
  if (std::string first, second; nodes >> first >> second)
    return "PBS_NODEFILE lists several tasks, but no launcher started collbench";
  return {};
}

}  // namespace

void refuse_nested_launcher() {
  const std::optional<std::string> sign =
      environment().is_alone ? std::nullopt : sign_of_launcher();
  if (!sign) return;
  throw std::runtime_error(fmt::format(
      "{}, so each of its processes would start a job of its own; use the library's mpirun or "
      "srun, or set COLLBENCH_ALONE=1 if that is meant",
      *sign));
}

std::vector<std::string> unjoined_job_warnings(const LaunchOptions& options, const Launch& launch) {
  const bool has_launcher = launch.launcher.kind != Launcher::Kind::kNone;
  const bool asks_for_threads = options.transport != nullptr &&
                                options.transport->ranks == TransportDescriptor::Ranks::kThreads;
  const bool is_asked_for = asks_for_threads || environment().is_alone;
  if (is_asked_for || (has_launcher && !environment().supervisor_folder)) return {};
  // Under the mpirun that collbench started, a launcher's variables are that mpirun's.
  std::optional<std::string> sign = has_launcher ? std::nullopt : sign_of_launcher();
  // Under a launcher, --ranks is how a user insists on the job's size, and no request to be alone.
  if (!sign && !options.ranks) sign = sign_of_allocation();
  if (!sign) return {};
  return {fmt::format(
      "{}, so it tests only ranks of its own and not the whole job; start it with srun or mpirun, "
      "or set COLLBENCH_ALONE=1 if that is meant",
      *sign)};
}

}  // namespace collbench
