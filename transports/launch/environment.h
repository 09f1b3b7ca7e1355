#pragma once

// What collbench reads from its environment, apart from where to meet (meeting.h).

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace collbench {

std::optional<std::string> variable(const char* name);

/// What started this process.
struct Launcher {
  enum class Kind : std::uint8_t {
    kNone,
    kMpi,
    kSlurm,      ///< srun, as a step.
    kCollbench,  ///< Process 0 of a run with --share-gpu.
    kTorchrun,
    kPlain,  ///< Anything else that sets RANK and WORLD_SIZE.
  };

  Kind kind = Kind::kNone;
  std::string name = "none";
  int process = 0;
  int processes = 1;
  bool is_on_one_host = false;  ///< False if it does not say.

  bool can_start_mpi() const { return kind == Kind::kMpi || kind == Kind::kSlurm; }
};

Launcher find_launcher();

/// What the launcher calls this job. It is no secret, and is empty if there is none.
std::string job_name();

/// Set for the processes that collbench starts itself.
constexpr const char* kWorkerIndexVariable = "COLLBENCH_WORKER";
constexpr const char* kWorkerCountVariable = "COLLBENCH_WORKERS";

/// Set under an mpirun that collbench started. It names the folder in which the ranks leave their
/// verdict.
constexpr const char* kSupervisedVariable = "COLLBENCH_SUPERVISED";

/// NCCL's configuration files, of which the first to set a variable wins.
std::vector<std::string> settings_files();

/// The variables that tune NCCL, MPI and the layers under them, with `settings_files` beneath them.
/// It leaves out a launcher's private variables and anything named like a secret.
std::map<std::string, std::string> library_settings();

}  // namespace collbench
