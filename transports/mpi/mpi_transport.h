#pragma once

// What needs mpi.h, and so has a stub in absent.cpp.

#include <memory>
#include <string>

#include "transports/descriptor.h"

namespace collbench {

/// Of the library that this build uses; empty in a build without MPI.
std::string mpi_version();

/// As Bootstrap::join.
std::unique_ptr<Control> start_mpi(bool other_ranks_run);

/// MPI must have been started. It throws if MPI cannot take that device's buffers.
std::unique_ptr<Transport> open_mpi_transport(const TransportRequest& request);

extern const AlgorithmControl kMpiAlgorithms;

}  // namespace collbench
