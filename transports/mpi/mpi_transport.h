#pragma once

#include <memory>
#include <string>

#include "transports/communicator.h"

namespace collbench {

/// The library that this build uses. All fields are empty in a build without MPI.
struct MpiLibrary {
  std::string version;
  std::string launcher;  ///< Where its mpiexec was at build time.
};

MpiLibrary mpi_library();

/// Initialises MPI until the result is destroyed. The calling thread makes every MPI call;
/// `other_ranks_run` says that the process has threads that do more than watch.
std::unique_ptr<Control> start_mpi(bool other_ranks_run);

/// The library's own collectives. MPI must have been started. It throws if MPI cannot take that
/// device's buffers.
std::unique_ptr<Transport> open_mpi_transport(DeviceKind device);

}  // namespace collbench
