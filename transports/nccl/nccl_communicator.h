#pragma once

#include <memory>
#include <optional>

#include "transports/communicator.h"
#include "transports/nccl/library.h"

namespace collbench {

/// Queues NCCL's collectives on the device's stream.
class NcclCommunicator final : public Communicator {
 public:
  /// Takes over `comm`, in which this rank has `position`.
  NcclCommunicator(const nccl::Library& nccl, nccl::Comm comm, int position, Device& device);
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;
  ~NcclCommunicator() override;

  Support support(const Call& call) const override;
  void prepare(const Call& call) override;
  void start(const Call& call, Buffers buffers) override;
  void wait() override;
  std::unique_ptr<Communicator> split(int group, int position) override;

 private:
  /// One send or receive of a collective that NCCL has no function for.
  struct Message {
    int peer;
    Block block;
  };

  void plan_messages(const Call& call);
  void exchange(Buffers buffers) const;

  const nccl::Library& nccl_;
  nccl::Comm comm_;
  int position_;
  Device& device_;
  int compute_capability_;
  Buffer barrier_word_;

  nccl::Type type_ = nccl::Type::kUInt8;
  std::size_t element_bytes_ = 1;
  std::size_t parts_ = 1;  ///< NCCL elements in one of ours.
  std::vector<Message> sends_;
  std::vector<Message> receives_;
};

}  // namespace collbench
