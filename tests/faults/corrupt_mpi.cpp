// A PMPI layer, for LD_PRELOAD, that spoils one call on one rank. It knows nothing of collbench.
//
//   FAULT         what to do; see `spoil` and `run`
//   FAULT_RANK    whose result is spoilt (default 1)
//   FAULT_CALL    which of that rank's data collectives, from 0 (default 7); -1 for all
//   FAULT_AT      the first element touched (default 0)
//   FAULT_LENGTH  how many (default: to the end)
//   FAULT_SOURCE  whose contribution is dropped or doubled (default 0)
//   FAULT_BITS    how many low bits "truncated" clears (default 13)

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace {

int setting(const char* name, int otherwise) {
  const char* const value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoi(value);
}

std::string fault() {
  const char* const value = std::getenv("FAULT");
  return value == nullptr ? "" : value;
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  PMPI_Comm_size(comm, &size);
  return size;
}

using Bytes = std::vector<char>;

struct Call {
  const void* input;
  void* output;
  int count;  ///< Of the output.
  MPI_Datatype type;

  std::size_t element_bytes() const {
    int bytes = 0;
    PMPI_Type_size(type, &bytes);
    return bytes;
  }
  std::span<char> whole() const { return {static_cast<char*>(output), count * element_bytes()}; }
  Bytes copy() const { return {whole().data(), whole().data() + whole().size()}; }

  std::span<char> touched() const {
    const int at = setting("FAULT_AT", 0);
    return whole().subspan(at * element_bytes(),
                           setting("FAULT_LENGTH", count - at) * element_bytes());
  }

  /// Replaces the touched elements by the same ones of `other`.
  void take(const Bytes& other) const {
    std::copy_n(other.begin() + (touched().data() - whole().data()), touched().size(),
                touched().begin());
  }
};

void spoil(const Call& call, const Bytes& before, const Bytes& previous) {
  const std::string kind = fault();
  const std::span<char> part = call.touched();
  if (kind == "bit" || kind == "bit_then_hang") part[0] ^= 1;
  if (kind == "unwritten") call.take(before);
  if (kind == "stale") call.take(previous);
  if (kind == "swapped") std::rotate(part.begin(), part.begin() + std::ssize(part) / 2, part.end());
  if (kind == "garbage") std::ranges::generate(part, [] { return static_cast<char>(random()); });
  if (kind == "overrun") call.whole().data()[call.whole().size()] ^= 1;
  if (kind == "underrun") call.whole().data()[-1] ^= 1;
  char* const input = static_cast<char*>(const_cast<void*>(call.input));
  if (kind == "input") input[part.data() - call.whole().data()] ^= 1;
  if (kind == "before_input") input[-1] ^= 1;
  // float32 keeps only the bits that bfloat16 has.
  for (std::size_t at = 0; kind == "precision" && at < part.size(); at += 4)
    part[at] = part[at + 1] = 0;
}

/// `other_result`, which all ranks run, gives a wrong answer that needs their help.
int run(const Call& call, const std::function<int()>& library,
        const std::function<Bytes()>& other_result = {}) {
  static int calls = 0;
  static Bytes previous;
  const int wanted = setting("FAULT_CALL", 7);
  const bool now = calls++ == wanted || wanted < 0;
  const bool here = now && rank_in(MPI_COMM_WORLD) == setting("FAULT_RANK", 1);
  while (here && fault() == "hang") pause();
  while (fault() == "bit_then_hang" && calls == wanted + 2) pause();
  if (here && fault() == "stop") raise(SIGSTOP);
  if (here && fault() == "die") raise(SIGKILL);
  if (here && fault() == "error") return MPI_ERR_INTERN;
  if (fault() == "slow") usleep(setting("FAULT_MICROSECONDS", 1000));

  const Bytes other = now && other_result ? other_result() : Bytes{};
  const Bytes before = call.copy();
  const int status = library();
  Bytes result = call.copy();
  if (here && !other.empty()) call.take(other);
  if (here) spoil(call, before, previous);
  previous = std::move(result);
  return status;
}

/// A float32 all-reduce with another operator, or with one rank's input scaled.
Bytes reduce_wrongly(const Call& call, MPI_Op op, MPI_Comm comm) {
  const std::string kind = fault();
  if (kind != "dropped" && kind != "doubled" && kind != "max") return {};
  const auto* const input =
      static_cast<const float*>(call.input == MPI_IN_PLACE ? call.output : call.input);
  std::vector<float> terms(input, input + call.count);
  if (kind != "max" && rank_in(comm) == setting("FAULT_SOURCE", 0)) {
    for (float& term : terms) term *= kind == "dropped" ? 0.0F : 2.0F;
  }
  Bytes result(call.whole().size());
  PMPI_Allreduce(terms.data(), result.data(), call.count, MPI_FLOAT, kind == "max" ? MPI_MAX : op,
                 comm);
  return result;
}

/// What an all-reduce reads in place of its input. With "old_copy", from FAULT_CALL on, one rank
/// keeps what it first saw at each address. With "truncated", all drop a float32's low bits.
const void* input_for(const Call& call) {
  static std::map<const void*, Bytes> copies;
  static int calls = 0;
  const auto* const input = static_cast<const char*>(call.input);
  const std::size_t bytes = call.whole().size();
  if (fault() == "old_copy" && calls++ >= setting("FAULT_CALL", 7) &&
      rank_in(MPI_COMM_WORLD) == setting("FAULT_RANK", 1))
    return copies.try_emplace(input, input, input + bytes).first->second.data();
  if (fault() != "truncated") return input;
  static std::vector<unsigned> words;
  words.resize(call.count);
  std::memcpy(words.data(), input, bytes);
  for (unsigned& word : words) word &= ~0U << setting("FAULT_BITS", 13);
  return words.data();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are MPI's names.
int MPI_Allreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  const Call call{in, out, count, type};
  return run(
      call, [&] { return PMPI_Allreduce(input_for(call), out, count, type, op, comm); },
      [&] { return reduce_wrongly(call, op, comm); });
}

int MPI_Reduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm comm) {
  return run({in, out, out == nullptr ? 0 : count, type},
             [&] { return PMPI_Reduce(in, out, count, type, op, root, comm); });
}

int MPI_Reduce_scatter_block(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                             MPI_Comm comm) {
  return run({in, out, count, type},
             [&] { return PMPI_Reduce_scatter_block(in, out, count, type, op, comm); });
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  return run({data, data, count, type}, [&] { return PMPI_Bcast(data, count, type, root, comm); });
}

int MPI_Allgather(const void* in, int sent, MPI_Datatype sent_type, void* out, int count,
                  MPI_Datatype type, MPI_Comm comm) {
  return run({in, out, count * size_of(comm), type},
             [&] { return PMPI_Allgather(in, sent, sent_type, out, count, type, comm); });
}

int MPI_Allgatherv(const void* in, int sent, MPI_Datatype sent_type, void* out, const int* counts,
                   const int* offsets, MPI_Datatype type, MPI_Comm comm) {
  const int last = size_of(comm) - 1;
  return run({in, out, offsets[last] + counts[last], type}, [&] {
    return PMPI_Allgatherv(in, sent, sent_type, out, counts, offsets, type, comm);
  });
}

int MPI_Gather(const void* in, int sent, MPI_Datatype sent_type, void* out, int count,
               MPI_Datatype type, int root, MPI_Comm comm) {
  return run({in, out, count * size_of(comm), type},
             [&] { return PMPI_Gather(in, sent, sent_type, out, count, type, root, comm); });
}

int MPI_Scatter(const void* in, int sent, MPI_Datatype sent_type, void* out, int count,
                MPI_Datatype type, int root, MPI_Comm comm) {
  return run({in, out, out == MPI_IN_PLACE ? 0 : count, type},
             [&] { return PMPI_Scatter(in, sent, sent_type, out, count, type, root, comm); });
}

int MPI_Alltoall(const void* in, int sent, MPI_Datatype sent_type, void* out, int count,
                 MPI_Datatype type, MPI_Comm comm) {
  return run({in, out, count * size_of(comm), type},
             [&] { return PMPI_Alltoall(in, sent, sent_type, out, count, type, comm); });
}

int MPI_Alltoallv(const void* in, const int* sent, const int* sent_offsets, MPI_Datatype sent_type,
                  void* out, const int* counts, const int* offsets, MPI_Datatype type,
                  MPI_Comm comm) {
  const int last = size_of(comm) - 1;
  return run({in, out, offsets[last] + counts[last], type}, [&] {
    return PMPI_Alltoallv(in, sent, sent_offsets, sent_type, out, counts, offsets, type, comm);
  });
}

int MPI_Sendrecv(const void* in, int sent, MPI_Datatype sent_type, int target, int sent_tag,
                 void* out, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                 MPI_Status* status) {
  return run({in, out, count, type}, [&] {
    return PMPI_Sendrecv(in, sent, sent_type, target, sent_tag, out, count, type, source, tag, comm,
                         status);
  });
}

int MPI_Finalize() {
  while (fault() == "finalize" && rank_in(MPI_COMM_WORLD) == setting("FAULT_RANK", 1)) pause();
  return PMPI_Finalize();
}

// With "barrier" nobody waits. With "deaf_barrier" they wait for all but FAULT_SOURCE.
int MPI_Barrier(MPI_Comm comm) {
  if (fault() == "barrier") return usleep(setting("FAULT_MICROSECONDS", 0));
  if (fault() != "deaf_barrier") return PMPI_Barrier(comm);
  static MPI_Comm others = [&] {
    MPI_Comm part = MPI_COMM_NULL;
    PMPI_Comm_split(comm, rank_in(comm) == setting("FAULT_SOURCE", 0) ? 1 : 0, 0, &part);
    return part;
  }();
  PMPI_Barrier(others);
  // The ignored rank still waits for the rest.
  const int ignored = setting("FAULT_SOURCE", 0);
  const int herald = (ignored + 1) % size_of(comm);
  if (rank_in(comm) == herald) PMPI_Send(nullptr, 0, MPI_CHAR, ignored, 99, comm);
  if (rank_in(comm) == ignored)
    PMPI_Recv(nullptr, 0, MPI_CHAR, herald, 99, comm, MPI_STATUS_IGNORE);
  return MPI_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)
