// Takes the place of the MPI sources in a build without them.

#include <stdexcept>

#include "transports/mpi/mpi_transport.h"

namespace collbench {

std::string mpi_version() { return {}; }

std::unique_ptr<Control> start_mpi(bool /*other_ranks_run*/) {
  throw std::logic_error("MPI was started in a build without it");
}

std::unique_ptr<Transport> open_mpi_transport(const TransportRequest& /*request*/) {
  throw std::logic_error("MPI was used in a build without it");
}

const AlgorithmControl kMpiAlgorithms = {
    .list = [](const AlgorithmControl::Options& /*options*/) -> std::vector<Algorithm> {
      throw std::runtime_error("this run needs MPI, but this collbench was built without it");
    }};

}  // namespace collbench
