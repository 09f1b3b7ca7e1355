#pragma once

// What needs mpi.h, and so has a stub in absent.cpp.

#include <memory>
#include <string>

#include "transports/descriptor.h"

namespace collbench {

/// The library that this build uses. All fields are empty in a build without MPI.
struct MpiLibrary {
  std::string version;
  std::string launcher;  ///< Where its mpiexec was at build time.
};

MpiLibrary mpi_library();

/// As Bootstrap::join.
std::unique_ptr<Control> start_mpi(bool other_ranks_run);

/// MPI must have been started. It throws if MPI cannot take that device's buffers.
std::unique_ptr<Transport> open_mpi_transport(const TransportRequest& request);

}  // namespace collbench
