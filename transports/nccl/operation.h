#pragma once

#include <optional>
#include <vector>

#include "transports/communicator.h"
#include "transports/nccl/library.h"

namespace collbench::nccl {

std::optional<ElementType> native_type(DataType dtype);
bool is_float8(DataType dtype);

/// Queues one of NCCL's collectives on the device's stream.
class NcclOperation final : public Operation {
 public:
  /// `barrier_word` is an int32 zero on the device.
  NcclOperation(const Library& nccl, Comm comm, int position, Device& device, Call call,
                std::byte* barrier_word);

  NcclOperation(const NcclOperation&) = delete;
  NcclOperation& operator=(const NcclOperation&) = delete;
  ~NcclOperation() override;

  void start(Buffers buffers) override;

 private:
  /// One send or receive of a collective that NCCL has no function for.
  struct Message {
    int peer;
    Block block;
  };

  void plan_messages();
  void exchange(Buffers buffers) const;

  const Library& nccl_;
  Comm comm_;
  int position_;
  Device& device_;
  Call call_;
  std::byte* barrier_word_;
  std::size_t element_bytes_;
  ElementType type_;
  Operator op_;
  std::size_t parts_;  ///< NCCL elements in one of ours.
  std::vector<Message> sends_;
  std::vector<Message> receives_;
};

}  // namespace collbench::nccl
