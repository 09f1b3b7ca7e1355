#include "transports/mpi/mpi_transport.h"

#include <cstring>
#include <limits>

#include "kernels/host/reduce.h"
#include "transports/mpi/handles.h"
#include "transports/mpi/reductions.h"

namespace collbench {
namespace {

using mpi::require;

/// The arrays of a ragged call.
struct Blocks {
  std::vector<int> counts;
  std::vector<int> offsets;

  void add(Block block) {
    counts.push_back(static_cast<int>(block.count));
    offsets.push_back(static_cast<int>(block.offset));
  }
};

std::string own_work_in(const Call& call) {
  const bool reduces = call.traits().reduces;
  if (reduces && mpi::is_supplied(call.dtype)) {
    return "collbench's own arithmetic, as MPI has no 8- or 16-bit floats";
  }
  if (reduces && call.op == Op::kAvg) return "collbench's own division, as MPI has no avg";
  if (call.collective == Collective::kBroadcast && !call.in_place) {
    return "a copy at the root, as MPI only broadcasts in place";
  }
  return {};
}

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm comm) : comm_(comm) {}

  // The limit is on the whole buffer, since libraries multiply block counts in an int.
  Support support(const Call& call) const override {
    if (call.total() > std::numeric_limits<int>::max()) {
      return {.skip_reason = "MPI's counts end at 2147483647 elements"};
    }
    return {.own_work = own_work_in(call),
            .result_at_front = call.in_place && call.collective == Collective::kReduceScatter};
  }

  void prepare(const Call& call) override {
    const int self = comm_.rank();
    type_ = mpi::datatype_for(call.dtype);
    operator_ = std::make_unique<mpi::Operator>(call.dtype, call.op);
    averages_ = call.traits().reduces && call.op == Op::kAvg &&
                (call.traits().rooted == Rooted::kNo || self == call.root);
    source_ = call.source_of(self).value_or(MPI_PROC_NULL);
    target_ = call.target_of(self).value_or(MPI_PROC_NULL);
    sent_ = received_ = {};
    if (!call.traits().ragged) return;
    const bool gathers = call.collective == Collective::kAllGatherV;
    for (int peer = 0; peer < call.members; ++peer) {
      sent_.add(gathers ? call.block(self) : call.sent(self, peer));
      received_.add(gathers ? call.block(peer) : call.received(peer, self));
    }
  }

  void start(const Call& call, Buffers buffers) override {
    issue(call, buffers.input, buffers.output);
    if (averages_ && call.collective != Collective::kBarrier) {
      host_divide(call.dtype, buffers.output, call.count, call.members);
    }
  }

  void wait() override {}

  std::unique_ptr<Communicator> split(int group, int position) override {
    MPI_Comm part = MPI_COMM_NULL;
    require(MPI_Comm_split(comm_.get(), group < 0 ? MPI_UNDEFINED : group, position, &part),
            "MPI_Comm_split");
    return group < 0 ? nullptr : std::make_unique<MpiCommunicator>(part);
  }

 private:
  void issue(const Call& call, std::byte* in, std::byte* out) {
    MPI_Comm comm = comm_.get();
    const int count = static_cast<int>(call.count);
    const bool is_root = comm_.rank() == call.root;
    void* const send = call.in_place ? MPI_IN_PLACE : in;
    switch (call.collective) {
      case Collective::kAllReduce:
        return require(MPI_Allreduce(send, out, count, type_, operator_->get(), comm),
                       "MPI_Allreduce");
      case Collective::kReduce:
        // A non-root's output is passed although it is not used, to see that it is left alone.
        return require(MPI_Reduce(is_root ? send : in, is_root || !call.in_place ? out : nullptr,
                                  count, type_, operator_->get(), call.root, comm),
                       "MPI_Reduce");
      case Collective::kReduceScatter:
        return require(MPI_Reduce_scatter_block(send, out, count, type_, operator_->get(), comm),
                       "MPI_Reduce_scatter_block");
      case Collective::kBroadcast:
        require(MPI_Bcast(is_root ? in : out, count, type_, call.root, comm), "MPI_Bcast");
        if (is_root && !call.in_place) std::memcpy(out, in, call.count * size_of(call.dtype));
        return;
      case Collective::kAllGather:
        return require(MPI_Allgather(send, count, type_, out, count, type_, comm), "MPI_Allgather");
      case Collective::kAllGatherV:
        return require(MPI_Allgatherv(send, sent_.counts[0], type_, out, received_.counts.data(),
                                      received_.offsets.data(), type_, comm),
                       "MPI_Allgatherv");
      case Collective::kGather:
        return require(
            MPI_Gather(is_root ? send : in, count, type_, out, count, type_, call.root, comm),
            "MPI_Gather");
      case Collective::kScatter:
        return require(MPI_Scatter(in, count, type_, is_root && call.in_place ? MPI_IN_PLACE : out,
                                   count, type_, call.root, comm),
                       "MPI_Scatter");
      case Collective::kAllToAll:
        return require(MPI_Alltoall(send, count, type_, out, count, type_, comm), "MPI_Alltoall");
      case Collective::kAllToAllV:
        return require(
            MPI_Alltoallv(send, sent_.counts.data(), sent_.offsets.data(), type_, out,
                          received_.counts.data(), received_.offsets.data(), type_, comm),
            "MPI_Alltoallv");
      case Collective::kPermute:
        return permute(call, in, out);
      case Collective::kBarrier:
        return require(MPI_Barrier(comm), "MPI_Barrier");
    }
  }

  void permute(const Call& call, std::byte* in, std::byte* out) {
    const int count = static_cast<int>(call.count);
    if (call.in_place) {
      require(MPI_Sendrecv_replace(out, count, type_, target_, 0, source_, 0, comm_.get(),
                                   MPI_STATUS_IGNORE),
              "MPI_Sendrecv_replace");
    } else {
      require(MPI_Sendrecv(in, count, type_, target_, 0, out, count, type_, source_, 0, comm_.get(),
                           MPI_STATUS_IGNORE),
              "MPI_Sendrecv");
    }
    if (source_ == MPI_PROC_NULL) std::memset(out, 0, call.count * size_of(call.dtype));
  }

  mpi::Comm comm_;
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
  std::unique_ptr<mpi::Operator> operator_;
  bool averages_ = false;
  int source_ = MPI_PROC_NULL;
  int target_ = MPI_PROC_NULL;
  Blocks sent_;
  Blocks received_;
};

class MpiTransport final : public Transport {
 public:
  TransportInfo info() const override { return {mpi_library().version}; }

  std::unique_ptr<Communicator> connect(Control& /*ranks*/, Device& /*device*/) override {
    return std::make_unique<MpiCommunicator>(MPI_COMM_WORLD);
  }
};

}  // namespace

std::unique_ptr<Transport> open_mpi_transport() { return std::make_unique<MpiTransport>(); }

}  // namespace collbench
