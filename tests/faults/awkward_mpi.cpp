// A PMPI layer, for LD_PRELOAD, that plays a library which is awkward rather than wrong.
//
//   AWKWARD       what it does: sleep, stop, abort, exit, _exit, or damage (what MPI_Send sends)
//   AWKWARD_AT    where, as a list: init, split, barrier, allreduce, send or finalize
//   AWKWARD_CALL  in which call there, from 0 (default 0); -1 for all
//   AWKWARD_RANK  on which rank (default: all)
//   AWKWARD_WITH  the milliseconds to sleep, or the code to end with (default 0)
//
// It also prints to standard output as it starts and ends, and never flushes.

#include <mpi.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>

namespace {

std::string text_of(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int number_in(const char* name, int otherwise) {
  return text_of(name).empty() ? otherwise : std::stoi(text_of(name));
}

/// MPI cannot be asked before it has started.
int own_rank() { return number_in("OMPI_COMM_WORLD_RANK", number_in("PMI_RANK", 0)); }

/// Acts if this is the chosen call, and says whether it is.
bool reach(const std::string& place) {
  static std::map<std::string, int> calls;
  const int call = calls[place]++;
  const int chosen = number_in("AWKWARD_CALL", 0);
  if (text_of("AWKWARD_AT").find(place) == std::string::npos || (chosen >= 0 && call != chosen) ||
      number_in("AWKWARD_RANK", own_rank()) != own_rank())
    return false;
  const std::string action = text_of("AWKWARD");
  const int number = number_in("AWKWARD_WITH", 0);
  if (action == "sleep") std::this_thread::sleep_for(std::chrono::milliseconds(number));
  if (action == "stop") std::raise(SIGSTOP);
  if (action == "abort") PMPI_Abort(MPI_COMM_WORLD, number);
  if (action == "exit") std::exit(number);
  if (action == "_exit") _exit(number);
  return true;
}

}  // namespace

extern "C" {

int MPI_Init(int* argc, char*** argv) {
  std::printf("MPI INFO rank %d starts\n", own_rank());
  reach("init");
  return PMPI_Init(argc, argv);
}

int MPI_Finalize() {
  std::printf("MPI INFO rank %d ends\n", own_rank());
  reach("finalize");
  return PMPI_Finalize();
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* part) {
  reach("split");
  return PMPI_Comm_split(comm, color, key, part);
}

int MPI_Barrier(MPI_Comm comm) {
  reach("barrier");
  return PMPI_Barrier(comm);
}

int MPI_Allreduce(const void* input, void* output, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  reach("allreduce");
  return PMPI_Allreduce(input, output, count, type, op, comm);
}

int MPI_Send(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  if (!reach("send") || text_of("AWKWARD") != "damage" || count == 0)
    return PMPI_Send(data, count, type, peer, tag, comm);
  int bytes = 0;
  PMPI_Type_size(type, &bytes);
  std::string copy(static_cast<const char*>(data), static_cast<std::size_t>(count) * bytes);
  copy[0] ^= 1;
  return PMPI_Send(copy.data(), count, type, peer, tag, comm);
}
}
