#pragma once

// A run whose launcher collbench starts itself. mpirun exits with whatever number a library gave to
// MPI_Abort or exit(), so the ranks leave their verdict in a folder for the collbench that waits.

#include <vector>

#include "reports/live/recorder.h"
#include "transports/launch/launch.h"

namespace collbench {

/// Runs the ranks under their launcher, and returns their status. If they leave none, `recorder`
/// finishes their report. `outputs` are the ones that the user asked for.
ExitStatus supervise_ranks(const Launch& launch, const Words& arguments,
                           const std::vector<OutputRequest>& outputs, Recorder& recorder);

// The rest is for the ranks, and does nothing where no collbench waits for them.

/// `outputs`, and if they need one, a snapshot from which the supervisor could finish them.
std::vector<OutputRequest> with_snapshot(
    std::vector<OutputRequest> outputs,
    const std::optional<std::string>& folder = environment().supervisor_folder);

/// From process 0.
void tell_supervisor(ExitStatus status);
/// From the process that speaks when process 0 cannot.
void tell_supervisor(const Interruption& trouble);

}  // namespace collbench
