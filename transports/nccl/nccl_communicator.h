#pragma once

#include <memory>
#include <optional>
#include <span>

#include "transports/communicator.h"
#include "transports/nccl/library.h"

namespace collbench {

enum class Registration : std::uint8_t { kNone, kLocal, kSymmetric };

/// How NCCL is set up for a whole run.
struct Tuning {
  Registration registration = Registration::kNone;
  bool is_non_blocking = false;
  std::optional<int> cta_policy = {};
  /// Memory comes from NCCL, and scheduling is NVLink-centric, as nccl-tests has them.
  bool is_like_nccl_tests = false;
};

/// Queues NCCL's collectives on the device's stream.
class NcclCommunicator final : public Communicator {
 public:
  /// Takes over `comm`, in which this rank has `position`.
  NcclCommunicator(const nccl::Library& nccl, const Tuning& tuning, nccl::Comm comm, int position,
                   Device& device);
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;
  ~NcclCommunicator() override;

  Support support(const Call& call) const override;
  bool connects_for_each_collective() const override { return true; }
  Buffer allocate(Device& device, std::size_t bytes) override;
  std::unique_ptr<Operation> prepare(const Call& call) override;
  void coalesce(const std::function<void()>& starts, bool overlapped) override;
  void wait() override;
  std::unique_ptr<Communicator> split(int group, int position) override;

 private:
  std::string why_untunable() const;
  void register_memory(std::span<std::byte> memory);
  /// NCCL reports success, and gives no handle, where it cannot register or is told not to.
  bool has_declined_memory() const { return !memory_.empty() && registration_ == nullptr; }

  const nccl::Library& nccl_;
  const Tuning& tuning_;
  nccl::Comm comm_;
  int position_;
  Device& device_;
  int compute_capability_;
  Buffer barrier_word_;
  std::span<std::byte> memory_;
  void* registration_ = nullptr;
};

}  // namespace collbench
