#pragma once

#include <functional>
#include <type_traits>
#include <vector>

#include "transports/communicator.h"
#include "transports/mpi/handles.h"
#include "transports/mpi/reductions.h"

namespace collbench::mpi {

/// A communicator's non-blocking calls, and what is left to do when they end.
struct Pending {
  const MpiLibrary& mpi = library();
  std::vector<MpiRequest> requests;
  std::vector<std::function<void()>> afterwards;

  void wait() {
    for (MpiRequest& request : requests) mpi(mpi.wait, &request, mpi.status_ignore);
    for (const auto& work : afterwards) work();
    requests.clear();
    afterwards.clear();
  }
};

/// One of MPI's collectives: the blocking one, or for an overlapped call the non-blocking one.
class MpiOperation final : public Operation {
 public:
  MpiOperation(const OwnedComm& comm, Device& device, Call call, Pending& pending)
      : comm_(comm),
        device_(device),
        call_(std::move(call)),
        pending_(pending),
        type_(datatype_for(call_.dtype)),
        operator_(call_.dtype, call_.op),
        averages_(call_.traits().reduces && call_.op == Op::kAvg &&
                  (call_.traits().rooted == Rooted::kNo || comm.rank() == call_.root)),
        source_(call_.source_of(comm.rank()).value_or(mpi_.abi->proc_null)),
        target_(call_.target_of(comm.rank()).value_or(mpi_.abi->proc_null)) {
    if (!call_.traits().ragged) return;
    const int self = comm.rank();
    const bool gathers = call_.collective == Collective::kAllGatherV;
    for (int peer = 0; peer < call_.members; ++peer) {
      sent_.add(gathers ? call_.block(self) : call_.sent(self, peer));
      received_.add(gathers ? call_.block(peer) : call_.received(peer, self));
    }
  }

  void start(Buffers buffers) override {
    // MPI knows nothing of a GPU's queue.
    device_.synchronize();
    issue(buffers.input, buffers.output);
    if (!averages_) return;
    const auto divide = [this, out = buffers.output] {
      const std::byte* const sum = out;
      device_.reducer().reduce_many(
          {call_.dtype, Op::kAvg, {&sum, 1}, {&out, 1}, call_.count, call_.members});
    };
    if (call_.overlapped) {
      pending_.afterwards.emplace_back(divide);
    } else {
      divide();
    }
  }

 private:
  /// The arrays of a ragged call.
  struct Blocks {
    std::vector<int> counts;
    std::vector<int> offsets;

    void add(Block block) {
      counts.push_back(static_cast<int>(block.count));
      offsets.push_back(static_cast<int>(block.offset));
    }
  };

  template <typename... Args>
  void invoke(const MpiCollective<Args...>& collective, std::type_identity_t<Args>... args) {
    if (!call_.overlapped) return mpi_(collective.blocking, args..., comm_.get());
    mpi_(collective.non_blocking, args..., comm_.get(), &pending_.requests.emplace_back());
  }

  void issue(std::byte* in, std::byte* out) {
    const int count = static_cast<int>(call_.count);
    const int root = call_.root;
    const bool is_root = comm_.rank() == root;
    void* const send = call_.in_place ? mpi_.in_place : in;
    const MpiOp op = operator_.get();
    switch (call_.collective) {
      case Collective::kAllReduce:
        return invoke(mpi_.allreduce, send, out, count, type_, op);
      case Collective::kReduce:
        // A non-root's output is passed although it is not used, to see that it is left alone.
        return invoke(mpi_.reduce, is_root ? send : in, is_root || !call_.in_place ? out : nullptr,
                      count, type_, op, root);
      case Collective::kReduceScatter:
        return invoke(mpi_.reduce_scatter_block, send, out, count, type_, op);
      case Collective::kBroadcast:
        invoke(mpi_.bcast, is_root ? in : out, count, type_, root);
        if (is_root && !call_.in_place) device_.copy({out, call_.count * size_of(call_.dtype)}, in);
        return;
      case Collective::kAllGather:
        return invoke(mpi_.allgather, send, count, type_, out, count, type_);
      case Collective::kAllGatherV:
        return invoke(mpi_.allgatherv, send, sent_.counts[0], type_, out, received_.counts.data(),
                      received_.offsets.data(), type_);
      case Collective::kGather:
        return invoke(mpi_.gather, is_root ? send : in, count, type_, out, count, type_, root);
      case Collective::kScatter:
        return invoke(mpi_.scatter, in, count, type_,
                      is_root && call_.in_place ? mpi_.in_place : out, count, type_, root);
      case Collective::kAllToAll:
        return invoke(mpi_.alltoall, send, count, type_, out, count, type_);
      case Collective::kAllToAllV:
        return invoke(mpi_.alltoallv, send, sent_.counts.data(), sent_.offsets.data(), type_, out,
                      received_.counts.data(), received_.offsets.data(), type_);
      case Collective::kPermute:
        return permute(in, out);
      case Collective::kBarrier:
        return invoke(mpi_.barrier);
    }
  }

  void permute(std::byte* in, std::byte* out) {
    const int count = static_cast<int>(call_.count);
    const MpiComm comm = comm_.get();
    if (call_.overlapped) {
      mpi_(mpi_.irecv, out, count, type_, source_, 0, comm, &pending_.requests.emplace_back());
      mpi_(mpi_.isend, in, count, type_, target_, 0, comm, &pending_.requests.emplace_back());
    } else if (call_.in_place) {
      mpi_(mpi_.sendrecv_replace, out, count, type_, target_, 0, source_, 0, comm,
           mpi_.status_ignore);
    } else {
      mpi_(mpi_.sendrecv, in, count, type_, target_, 0, out, count, type_, source_, 0, comm,
           mpi_.status_ignore);
    }
    if (source_ == mpi_.abi->proc_null) device_.zero({out, call_.count * size_of(call_.dtype)});
  }

  const MpiLibrary& mpi_ = library();
  const OwnedComm& comm_;
  Device& device_;
  Call call_;
  Pending& pending_;
  MpiType type_;
  ReduceOp operator_;
  bool averages_;
  int source_;
  int target_;
  Blocks sent_;
  Blocks received_;
};

}  // namespace collbench::mpi
