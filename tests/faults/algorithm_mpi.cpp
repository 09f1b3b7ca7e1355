// A PMPI layer, for LD_PRELOAD, that changes how Open MPI's all_reduce algorithms behave. It learns
// a communicator's algorithm from MPI_T as that is made, or else from the rules file.
//
//   ALGORITHM_MS     what is added to each call
//   ALGORITHM_FAST   the number of one to which only a quarter of that is added
//   ALGORITHM_BAD    the number of one to which nothing is added, and which has a fault on rank 1
//   ALGORITHM_FAULT  wrong, wrong-in-place, wrong-when-odd, wrong-in-float64, wrong-from-file,
//                    hang or crash

#include <mpi.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <thread>

namespace {

std::string text_of(const char* name, const char* otherwise = "") {
  const char* const value = std::getenv(name);
  return value == nullptr ? otherwise : value;
}

std::map<MPI_Comm, int>& forced() {
  static std::map<MPI_Comm, int> by_communicator;
  return by_communicator;
}

/// It is 0 unless the program has started MPI_T.
int algorithm_being_forced() {
  int index = 0;
  int count = 0;
  int number = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  if (MPI_T_cvar_get_index("coll_tuned_allreduce_algorithm", &index) != MPI_SUCCESS) return 0;
  MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count);
  MPI_T_cvar_read(handle, &number);
  MPI_T_cvar_handle_free(&handle);
  return number;
}

/// For a file that has only all_reduce.
int algorithm_in_file(int ranks, std::int64_t bytes) {
  std::ifstream file(text_of("OMPI_MCA_coll_tuned_dynamic_rules_filename"));
  std::stringstream numbers;
  for (std::string line; std::getline(file, line);)
    numbers << line.substr(0, line.find('#')) << ' ';
  const auto next = [&] {
    std::int64_t number = 0;
    numbers >> number;
    return number;
  };
  int chosen = 0;
  const std::int64_t collectives = next();
  if (collectives != 1 || next() != 2) return 0;
  for (auto blocks = next(); blocks > 0 && next() <= ranks; --blocks) {
    for (auto rules = next(); rules > 0; --rules) {
      const std::int64_t from = next();
      const std::int64_t number = next();
      if (from <= bytes) chosen = static_cast<int>(number);
      next(), next();
    }
  }
  return chosen;
}

}  // namespace

extern "C" {

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* part) {
  const int status = PMPI_Comm_split(comm, color, key, part);
  forced()[*part] = algorithm_being_forced();
  return status;
}

int MPI_Allreduce(const void* input, void* output, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  int rank = 0;
  int ranks = 0;
  int size = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_size(comm, &ranks);
  PMPI_Type_size(type, &size);
  const std::int64_t bytes = std::int64_t{count} * size;
  const bool is_forced = forced()[comm] != 0;
  const std::string number =
      std::to_string(is_forced ? forced()[comm] : algorithm_in_file(ranks, bytes));
  const bool is_bad = text_of("ALGORITHM_BAD") == number;
  const std::chrono::milliseconds delay(is_bad ? 0 : std::stoi(text_of("ALGORITHM_MS", "0")));
  std::this_thread::sleep_for(text_of("ALGORITHM_FAST") == number ? delay / 4 : delay);
  const std::string fault = rank == 1 && is_bad ? text_of("ALGORITHM_FAULT") : "";
  if (fault == "crash") std::raise(SIGKILL);
  while (fault == "hang") pause();
  const int status = PMPI_Allreduce(input, output, count, type, op, comm);
  if (fault == "wrong" || (fault == "wrong-in-place" && input == MPI_IN_PLACE) ||
      (fault == "wrong-in-float64" && type == MPI_DOUBLE) ||
      (fault == "wrong-when-odd" && count % 2 == 1) || (fault == "wrong-from-file" && !is_forced))
    static_cast<char*>(output)[bytes - 1] ^= 1;
  return status;
}
}
