// A PMPI layer, for LD_PRELOAD, that makes each all-reduce of SLOW_COUNT elements take 15% longer.

#include <mpi.h>

#include <chrono>
#include <cstdlib>
#include <string>

int MPI_Allreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  using Clock = std::chrono::steady_clock;
  static const char* const setting = std::getenv("SLOW_COUNT");
  static const int slow_count = setting == nullptr ? -1 : std::stoi(setting);
  if (count != slow_count) return PMPI_Allreduce(in, out, count, type, op, comm);
  const Clock::time_point start = Clock::now();
  const int status = PMPI_Allreduce(in, out, count, type, op, comm);
  const Clock::time_point end = start + (Clock::now() - start) * 115 / 100;
  while (Clock::now() < end) {
  }
  return status;
}
