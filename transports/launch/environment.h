#pragma once

// Everything that collbench reads from its environment.

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace collbench {

std::optional<std::string> variable(const char* name);

/// What started this process.
struct Launcher {
  enum class Kind : std::uint8_t {
    kNone,
    kMpi,        ///< mpirun, or srun as a step.
    kCollbench,  ///< Process 0 of a run with --share-gpu.
    kOther,      ///< Something that sets RANK and WORLD_SIZE.
  };

  Kind kind = Kind::kNone;
  std::string name = "none";
  int process = 0;
  int processes = 1;
};

Launcher find_launcher();

/// Set for the processes that collbench starts itself.
constexpr const char* kWorkerIndexVariable = "COLLBENCH_WORKER";
constexpr const char* kWorkerCountVariable = "COLLBENCH_WORKERS";

/// The variables that tune NCCL, Open MPI and UCX, with NCCL's configuration files beneath them.
/// It leaves out a launcher's private variables and anything named like a secret.
std::map<std::string, std::string> library_settings();

}  // namespace collbench
