#include "transports/mpi/mpi_transport.h"

#include <limits>

#include "transports/mpi/operation.h"

namespace collbench {
namespace {

using mpi::require;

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
    if (call.overlapped && call.in_place && call.collective == Collective::kPermute) {
      return {.skip_reason = "MPI 3 has no non-blocking send and receive in one buffer"};
    }
    return {.own_work = own_work_in(call),
            .result_at_front = call.in_place && call.collective == Collective::kReduceScatter};
  }

  std::unique_ptr<Operation> prepare(const Call& call) override {
    return std::make_unique<mpi::PreparedCall>(comm_, call, pending_);
  }

  void coalesce(const std::function<void()>& starts, bool overlapped) override {
    starts();
    if (!overlapped) wait();
  }

  void wait() override { pending_.wait(); }

  std::unique_ptr<Communicator> split(int group, int position) override {
    MPI_Comm part = MPI_COMM_NULL;
    require(MPI_Comm_split(comm_.get(), group < 0 ? MPI_UNDEFINED : group, position, &part),
            "MPI_Comm_split");
    return group < 0 ? nullptr : std::make_unique<MpiCommunicator>(part);
  }

 private:
  mpi::Comm comm_;
  mpi::Pending pending_;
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
