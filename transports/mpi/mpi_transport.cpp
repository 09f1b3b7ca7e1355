#include "transports/mpi/mpi_transport.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/environment.h"
#include "transports/mpi/counts.h"
#include "transports/mpi/operation.h"
#include "transports/mpi/tuned.h"

namespace collbench::mpi {
namespace {

std::string own_work_in(const Call& call) {
  const bool reduces = call.traits().reduces;
  if (reduces && is_supplied(call.dtype))
    return "collbench's own arithmetic, as MPI has no 8- or 16-bit floats";
  if (reduces && call.op == Op::kAvg) return "collbench's own division, as MPI has no avg";
  if (call.collective == Collective::kBroadcast && !call.in_place)
    return "a copy at the root, as MPI only broadcasts in place";
  return {};
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(MpiComm comm, Device& device) : comm_(comm), device_(device) {}

  Support support(const Call& call) const override {
    if (!fits_int_arguments(call))
      return {.skip_reason = "MPI's counts and displacements end at 2147483647 elements"};
    if (call.overlapped && call.in_place && call.collective == Collective::kPermute)
      return {.skip_reason = "MPI 3 has no non-blocking send and receive in one buffer"};
    if (device_.gpu() != nullptr && call.traits().reduces) {
      if (is_supplied(call.dtype))
        return {.skip_reason =
                    "MPI has no 8- or 16-bit floats, and collbench supplies them only on the CPU"};
      if (call.overlapped)
        return {.skip_reason =
                    "CUDA-aware MPIs need not take GPU buffers in non-blocking reductions"};
    }
    return {.skip_reason = why_not_plain(call),
            .own_work = own_work_in(call),
            .result_at_front = call.in_place && call.collective == Collective::kReduceScatter};
  }

  std::unique_ptr<Operation> prepare(const Call& call) override {
    return std::make_unique<MpiOperation>(comm_, device_, call, pending_);
  }

  void coalesce(const std::function<void()>& starts, bool overlapped) override {
    starts();
    if (!overlapped) wait();
  }

  void wait() override {
    pending_.wait();
    device_.synchronize();
  }

  std::unique_ptr<Communicator> split(int group, int position) override {
    return part_of(group, position);
  }

  std::unique_ptr<Communicator> split_forcing(const Algorithm& algorithm, Control& /*ranks*/,
                                              int group, int position) override {
    std::unique_ptr<MpiCommunicator> part;
    with_algorithm(algorithm, [&] { part = part_of(group, position); });
    if (part) part->algorithm_ = algorithm;
    return part;
  }

  std::string why_not_forced(const Call& call) override { return why_unused(algorithm_, call); }

 private:
  std::unique_ptr<MpiCommunicator> part_of(int group, int position) {
    const MpiLibrary& mpi = library();
    MpiComm part{};
    mpi(mpi.comm_split, comm_.get(), group < 0 ? kUndefined : group, position, &part);
    return group < 0 ? nullptr : std::make_unique<MpiCommunicator>(part, device_);
  }

  OwnedComm comm_;
  Device& device_;
  Pending pending_;
  Algorithm algorithm_;
};

class MpiTransport final : public Transport {
 public:
  TransportInfo info() const override {
    TransportInfo info{mpi_version(), library().file, rules_file_warnings()};
    if (!library().passed_over.empty()) {
      info.warnings.push_back(fmt::format(
          "{} was loaded in place of LD_LIBRARY_PATH's {}, which does not suit the launcher",
          info.library, library().passed_over));
    }
    return info;
  }

  std::unique_ptr<Communicator> connect(Control& /*ranks*/, Device& device) override {
    return std::make_unique<MpiCommunicator>(library().handle(kCommWorld), device);
  }
};

bool is_cuda_aware() {
  if (const auto query =
          reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support")))
    return query() != 0;
  // Those builds of Cray's MPI and MVAPICH that cannot be asked are told through the environment.
  return library().abi == &kMpich && (environment().find("MPICH_GPU_SUPPORT_ENABLED") == "1" ||
                                      environment().find("MV2_USE_CUDA") == "1");
}

}  // namespace

std::unique_ptr<Transport> open_mpi_transport(const TransportRequest& request) {
  if (request.device == DeviceKind::kCuda && !is_cuda_aware())
    throw std::runtime_error(
        mpi_version() +
        " does not say that it is CUDA-aware here; leave out --transport, or pass --device cpu");
  return std::make_unique<MpiTransport>();
}

}  // namespace collbench::mpi
