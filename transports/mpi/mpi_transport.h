#pragma once

#include <memory>
#include <string>

#include "transports/descriptor.h"
#include "transports/mpi/library.h"

namespace collbench::mpi {

inline const std::string& mpi_version() { return library().version; }

/// As Bootstrap::join. The library must have been loaded.
std::unique_ptr<Control> start_mpi(bool other_ranks_run);

/// MPI must have been started. It throws if MPI cannot take that device's buffers.
std::unique_ptr<Transport> open_mpi_transport(const TransportRequest& request);

}  // namespace collbench::mpi

namespace collbench {

extern const AlgorithmControl kMpiAlgorithms;

}  // namespace collbench
