#pragma once

#include <cstdlib>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <thread>

#include "base/errors.h"
#include "transports/communicator.h"
#include "transports/nccl/algorithms.h"
#include "transports/nccl/library.h"
#include "transports/nccl/operation.h"

namespace collbench {

enum class Registration : std::uint8_t { kNone, kLocal, kSymmetric };

/// How NCCL is set up for a whole run.
struct NcclTuning {
  Registration registration = Registration::kNone;
  bool is_non_blocking = false;
  std::optional<int> cta_policy = {};
  /// Memory comes from NCCL, and scheduling is NVLink-centric, as nccl-tests has them.
  bool is_like_nccl_tests = false;

  nccl::Config config_for(int version) const {
    nccl::Config config;
    if (is_non_blocking) config.blocking = 0;
    if (cta_policy &&
        (version >= nccl::kZeroCtaPolicyVersion || cta_policy != nccl::kZeroCtaPolicy))
      config.cta_policy = *cta_policy;
    if (is_like_nccl_tests) config.nvlink_centric_scheduling = 1;
    return config;
  }
};

/// Queues NCCL's collectives on the device's stream.
class NcclCommunicator final : public Communicator {
 public:
  /// Takes over `comm`, in which this rank has `position`.
  NcclCommunicator(const nccl::Library& nccl, const NcclTuning& tuning, nccl::Comm comm,
                   int position, Device& device)
      : nccl_(nccl),
        tuning_(tuning),
        comm_(comm),
        position_(position),
        device_(device),
        compute_capability_(device.info().compute_capability),
        barrier_word_(device.allocate(sizeof(std::int32_t))) {
    device.zero({barrier_word_.get(), sizeof(std::int32_t)});
  }

  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;

  // After a failure the communicator is left to the process's exit, as destroying it can hang.
  ~NcclCommunicator() override {
    if (std::uncaught_exceptions() > 0) return;
    const bool is_window = tuning_.registration == Registration::kSymmetric;
    if (registration_ != nullptr)
      (is_window ? nccl_.deregister_window : nccl_.deregister_buffer).address(comm_, registration_);
    nccl_.destroy.address(comm_);
  }

  Support support(const Call& call) const override {
    const Traits& traits = call.traits();
    if (std::string why = why_untunable(); !why.empty()) return {std::move(why)};
    if (call.exchanges_in_place()) return {"NCCL cannot send from and receive into one buffer"};
    if (traits.ragged && tuning_.registration == Registration::kSymmetric)
      return {"symmetric buffers must lie alike on all ranks, and a _v collective's do not"};
    if (!traits.reduces) return {};
    if (!nccl::native_type(call.dtype)) return {"NCCL cannot reduce 16-bit integers"};
    if (!nccl::is_float8(call.dtype)) return {};
    if (nccl_.version < nccl::kFloat8Version) return {"fp8 reductions need NCCL 2.24"};
    if (compute_capability_ < 90) return {"fp8 reductions need a GPU of compute capability 9.0"};
    if ((call.op == Op::kAvg || call.premultiplies) && call.members == 1)
      return {"NCCL refuses to scale fp8 on one rank"};
    return {};
  }

  bool connects_for_each_collective() const override { return true; }

  Buffer allocate(Device& device, std::size_t bytes) override {
    const bool registers = tuning_.registration != Registration::kNone && why_untunable().empty();
    if (nccl_.allocate.address == nullptr || !(registers || tuning_.is_like_nccl_tests))
      return device.allocate(bytes);
    void* data = nullptr;
    nccl_(nccl_.allocate, &data, bytes);
    // Unlike cudaFree, it need not wait for the GPU.
    Buffer memory(static_cast<std::byte*>(data),
                  [&device, release = nccl_.release.address](std::byte* start) {
                    device.synchronize();
                    release(start);
                  });
    if (registers) register_memory({memory.get(), bytes});
    return memory;
  }

  std::unique_ptr<Operation> prepare(const Call& call) override {
    return std::make_unique<nccl::NcclOperation>(nccl_, comm_, position_, device_, call,
                                                 barrier_word_.get());
  }

  void coalesce(const std::function<void()>& starts, bool /*overlapped*/) override {
    nccl_(nccl_.group_start);
    starts();
    nccl_.on(comm_, nccl_.group_end);
  }

  // A network failure leaves the kernel spinning, and shows only as the communicator's error.
  void wait() override {
    while (!device_.gpu()->is_idle()) {
      nccl_.require(nccl_.settled(comm_), "a queued NCCL call");
      std::this_thread::yield();
    }
  }

  std::unique_ptr<Communicator> split(int group, int position) override {
    return part_of(group, position, nullptr);
  }

  std::unique_ptr<Communicator> split_forcing(const Algorithm& algorithm, Control& ranks, int group,
                                              int position) override {
    // Ranks may be threads, and none may be inside NCCL while the environment changes.
    const auto between_calls = [&](const auto& change) {
      decide(ranks, 0, std::identity{});
      for (const auto& [name, value] : nccl::variables_for({&algorithm, 1})) change(name, value);
      decide(ranks, 0, std::identity{});
    };
    // Unlike the variables for CTAs, which NCCL reads once, these may differ between communicators.
    nccl::Config config = tuning_.config_for(nccl_.version);
    config.min_ctas = config.max_ctas = nccl::ctas_of(algorithm).value_or(nccl::Config::kUnset);
    between_calls([](auto& name, auto& value) { setenv(name.c_str(), value.c_str(), 1); });
    std::unique_ptr<NcclCommunicator> part = part_of(group, position, &config);
    // Not later, as CUDA can deadlock if a thread allocates while another's call waits for it.
    const std::size_t bytes = 2 * sizeof(std::uint64_t) * ranks.size();
    if (part) {
      part->trial_memory_ = device_.allocate(bytes);
      device_.zero({part->trial_memory_.get(), bytes});
    }
    between_calls([](auto& name, auto& /*value*/) { unsetenv(name.c_str()); });
    return part;
  }

  // Only a call shows whether NCCL has the algorithm for this machine, type and operator.
  std::string why_not_forced(const Call& call) override {
    if (call.members == 1) return "a group of one rank uses no algorithm";
    if (tuning_.registration == Registration::kSymmetric)
      return "NCCL's kernels for symmetric memory do not use these algorithms";
    if (nccl_.is_non_blocking) return "a non-blocking communicator would not survive a refusal";
    Call trial = call;
    trial.count = 1;
    trial.in_place = trial.overlapped = trial.captured = false;
    const std::size_t bytes = call.members * sizeof(std::uint64_t);
    try {
      const std::unique_ptr<Operation> operation = prepare(trial);
      operation->start({trial_memory_.get(), trial_memory_.get() + bytes});
      wait();
    } catch (const nccl::InvalidUsage&) {
      return "NCCL cannot use this algorithm here, or for this type and operator";
    }
    return {};
  }

 private:
  std::unique_ptr<NcclCommunicator> part_of(int group, int position, nccl::Config* config) {
    nccl::Comm part = nullptr;
    // A non-blocking split shows its progress in the parent, and sets `part` only at its end.
    nccl_.on(comm_, nccl_.split, comm_, group < 0 ? nccl::kNoColor : group, position, &part,
             config);
    if (group < 0) return nullptr;
    nccl_.require(nccl_.settled(part), nccl_.split.name);
    auto child = std::make_unique<NcclCommunicator>(nccl_, tuning_, part, position, device_);
    child->register_memory(memory_);
    // It is too late to skip the case, and its times would pass for those of registered memory.
    if (child->has_declined_memory())
      throw RunError(FailureSource::kTransport,
                     "NCCL registered memory for all ranks, but not for a group");
    return child;
  }

  std::string why_untunable() const {
    if (tuning_.registration == Registration::kSymmetric &&
        nccl_.register_window.address == nullptr)
      return "symmetric registration needs NCCL 2.27";
    if (tuning_.registration == Registration::kLocal && nccl_.register_buffer.address == nullptr)
      return "local registration needs NCCL 2.19";
    if (has_declined_memory())
      return tuning_.registration == Registration::kSymmetric
                 ? "NCCL registered no window, as these ranks have no symmetric memory"
                 : "NCCL registered no buffer; see NCCL_LOCAL_REGISTER";
    if (tuning_.cta_policy == nccl::kZeroCtaPolicy && nccl_.version < nccl::kZeroCtaPolicyVersion)
      return "the zero CTA policy needs NCCL 2.28";
    return tuning_.cta_policy && nccl_.version < nccl::kCtaPolicyVersion
               ? "a CTA policy needs NCCL 2.27"
               : "";
  }

  // Memory is registered with each communicator that uses it.
  void register_memory(std::span<std::byte> memory) {
    memory_ = memory;
    if (memory.empty()) return;
    if (tuning_.registration == Registration::kLocal)
      return nccl_.on(comm_, nccl_.register_buffer, comm_, memory.data(), memory.size(),
                      &registration_);
    nccl_.on(comm_, nccl_.register_window, comm_, memory.data(), memory.size(), &registration_,
             nccl::kSymmetricWindow);
  }

  /// NCCL reports success, and gives no handle, where it cannot register or is told not to.
  bool has_declined_memory() const { return !memory_.empty() && registration_ == nullptr; }

  const nccl::Library& nccl_;
  const NcclTuning& tuning_;
  nccl::Comm comm_;
  int position_;
  Device& device_;
  int compute_capability_;
  Buffer barrier_word_;
  Buffer trial_memory_;  ///< For `why_not_forced`.
  std::span<std::byte> memory_;
  void* registration_ = nullptr;
};

}  // namespace collbench
