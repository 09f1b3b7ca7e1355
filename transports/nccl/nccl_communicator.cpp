#include "transports/nccl/nccl_communicator.h"

#include <exception>
#include <thread>

#include "transports/nccl/operation.h"

namespace collbench {

NcclCommunicator::NcclCommunicator(const nccl::Library& nccl, nccl::Comm comm, int position,
                                   Device& device)
    : nccl_(nccl),
      comm_(comm),
      position_(position),
      device_(device),
      compute_capability_(device.info().compute_capability),
      barrier_word_(device.allocate(sizeof(std::int32_t))) {
  device.zero(barrier_word_.get(), sizeof(std::int32_t));
}

// After a failure the communicator is left to the process's exit, as destroying it can hang.
NcclCommunicator::~NcclCommunicator() {
  if (std::uncaught_exceptions() == 0) nccl_.destroy.address(comm_);
}

Support NcclCommunicator::support(const Call& call) const {
  const Traits& traits = call.traits();
  const bool exchanges = call.collective == Collective::kPermute ||
                         (traits.blocked() && traits.input == traits.output);
  if (call.in_place && exchanges) return {"NCCL cannot send from and receive into one buffer"};
  if (!traits.reduces) return {};
  if (!nccl::native_type(call.dtype)) return {"NCCL cannot reduce 16-bit integers"};
  if (!nccl::is_float8(call.dtype)) return {};
  if (nccl_.version < nccl::kFloat8Version) return {"fp8 reductions need NCCL 2.24"};
  if (compute_capability_ < 90) return {"fp8 reductions need a GPU of compute capability 9.0"};
  if (call.op == Op::kAvg && call.members == 1) return {"NCCL refuses an fp8 avg on one rank"};
  return {};
}

std::unique_ptr<Operation> NcclCommunicator::prepare(const Call& call) {
  return std::make_unique<nccl::PreparedCall>(nccl_, comm_, position_, device_, call,
                                              barrier_word_.get());
}

void NcclCommunicator::coalesce(const std::function<void()>& starts, bool /*overlapped*/) {
  nccl_(nccl_.group_start);
  starts();
  nccl_(nccl_.group_end);
}

// A network failure leaves the kernel spinning, and shows only as the communicator's error.
void NcclCommunicator::wait() {
  while (!device_.idle()) {
    nccl::Status status = 0;
    nccl_(nccl_.get_async_error, comm_, &status);
    nccl_.require(status, "a queued NCCL call");
    std::this_thread::yield();
  }
}

std::unique_ptr<Communicator> NcclCommunicator::split(int group, int position) {
  nccl::Comm part = nullptr;
  nccl_(nccl_.split, comm_, group < 0 ? nccl::kNoColor : group, position, &part, nullptr);
  if (group < 0) return nullptr;
  return std::make_unique<NcclCommunicator>(nccl_, part, position, device_);
}

}  // namespace collbench
