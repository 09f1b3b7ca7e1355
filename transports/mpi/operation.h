#pragma once

#include <functional>
#include <vector>

#include "transports/communicator.h"
#include "transports/mpi/handles.h"
#include "transports/mpi/reductions.h"

namespace collbench::mpi {

/// A communicator's non-blocking calls, and what is left to do when they end.
struct Pending {
  std::vector<MPI_Request> requests;
  std::vector<std::function<void()>> afterwards;

  void wait();
};

/// One of MPI's collectives: the blocking one, or for an overlapped call the non-blocking one.
class MpiOperation final : public Operation {
 public:
  MpiOperation(const OwnedComm& comm, Device& device, Call call, Pending& pending);

  void start(Buffers buffers) override;

 private:
  /// The arrays of a ragged call.
  struct Blocks {
    std::vector<int> counts;
    std::vector<int> offsets;

    void add(Block block);
  };

  template <typename Blocking, typename NonBlocking, typename... Args>
  void invoke(const char* name, Blocking blocking, NonBlocking non_blocking, Args... args);
  void issue(std::byte* in, std::byte* out);
  void permute(std::byte* in, std::byte* out);

  const OwnedComm& comm_;
  Device& device_;
  Call call_;
  Pending& pending_;
  MPI_Datatype type_;
  ReduceOp operator_;
  bool averages_;
  int source_;
  int target_;
  Blocks sent_;
  Blocks received_;
};

}  // namespace collbench::mpi
