#pragma once

#include <cstdint>
#include <string>

#include "base/environment.h"

namespace collbench {

/// What started this process.
struct Launcher {
  enum class Kind : std::uint8_t {
    kNone,
    kMpi,
    kSlurm,      ///< srun, as a step.
    kCollbench,  ///< Process 0 of a run that had no launcher.
    kTorchrun,
    kPlain,  ///< Anything else that sets RANK and WORLD_SIZE.
  };

  Kind kind = Kind::kNone;
  std::string name = "none";
  int process = 0;
  int processes = 1;
  bool is_on_one_host = false;      ///< False if it does not say.
  std::string job = {};             ///< What it calls this job, if anything. That is no secret.
  std::string count_variable = {};  ///< The one that gave `processes`.

  bool can_start_mpi() const { return kind == Kind::kMpi || kind == Kind::kSlurm; }
  bool sets_world_size() const { return kind == Kind::kTorchrun || kind == Kind::kPlain; }
};

/// Throws UsageError.
Launcher find_launcher(const Environment& variables = environment());

/// Set for the processes that collbench starts itself.
constexpr const char* kWorkerIndexVariable = "COLLBENCH_WORKER";
constexpr const char* kWorkerCountVariable = "COLLBENCH_WORKERS";

}  // namespace collbench
