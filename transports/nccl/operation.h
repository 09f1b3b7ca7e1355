#pragma once

#include <optional>
#include <vector>

#include "transports/communicator.h"
#include "transports/nccl/library.h"

namespace collbench::nccl {

inline Operator operator_for(Op op) {
  // clang-format off
  switch (op) {
    case Op::kProd: return Operator::kProd;
    case Op::kMin: return Operator::kMin;
    case Op::kMax: return Operator::kMax;
    case Op::kAvg: return Operator::kAvg;
    case Op::kSum: break;
  }
  // clang-format on
  return Operator::kSum;
}

inline std::optional<ElementType> native_type(DataType dtype) {
  // clang-format off
  switch (dtype) {
    case DataType::kFloat32: return ElementType::kFloat32;
    case DataType::kFloat64: return ElementType::kFloat64;
    case DataType::kFloat16: return ElementType::kFloat16;
    case DataType::kBFloat16: return ElementType::kBFloat16;
    case DataType::kFloat8E4M3: return ElementType::kFloat8E4M3;
    case DataType::kFloat8E5M2: return ElementType::kFloat8E5M2;
    case DataType::kInt8: return ElementType::kInt8;
    case DataType::kInt32: return ElementType::kInt32;
    case DataType::kInt64: return ElementType::kInt64;
    case DataType::kUInt8: return ElementType::kUInt8;
    case DataType::kUInt32: return ElementType::kUInt32;
    case DataType::kUInt64: return ElementType::kUInt64;
    case DataType::kInt16:
    case DataType::kUInt16: break;
  }
  // clang-format on
  return std::nullopt;
}

inline bool is_float8(DataType dtype) { return format_of(dtype).is_float() && size_of(dtype) == 1; }

/// Queues one of NCCL's collectives on the device's stream.
class NcclOperation final : public Operation {
 public:
  /// `barrier_word` is an int32 zero on the device.
  NcclOperation(const Library& nccl, Comm comm, int position, Device& device, Call call,
                std::byte* barrier_word)
      : nccl_(nccl),
        comm_(comm),
        position_(position),
        device_(device),
        call_(std::move(call)),
        barrier_word_(barrier_word),
        element_bytes_(size_of(call_.dtype)),
        op_(operator_for(call_.op)) {
    const bool known = !is_float8(call_.dtype) || nccl_.version >= kFloat8Version;
    const std::optional<ElementType> type = known ? native_type(call_.dtype) : std::nullopt;
    // Types that this NCCL lacks are moved as bytes.
    type_ = type.value_or(ElementType::kUInt8);
    parts_ = type ? 1 : element_bytes_;
    if (!call_.traits().reduces) plan_messages();
    if (!call_.premultiplies) return;
    const int scalar = scalar_of(position);
    std::uint64_t bits = format_of(call_.dtype).is_float()
                             ? encode(call_.dtype, scalar)
                             : static_cast<std::uint64_t>(std::int64_t{scalar});
    nccl_(nccl_.create_premul_sum, &op_, &bits, type_, kHostScalar, comm_);
  }

  NcclOperation(const NcclOperation&) = delete;
  NcclOperation& operator=(const NcclOperation&) = delete;

  ~NcclOperation() override {
    if (call_.premultiplies) nccl_.destroy_operator.address(op_, comm_);
  }

  void start(Buffers buffers) override {
    const Call& call = call_;
    const auto [in, out] = buffers;
    const std::size_t count = call.count * parts_;
    StreamHandle stream = device_.gpu()->handle();
    switch (call.collective) {
      case Collective::kAllReduce:
        return nccl_.on(comm_, nccl_.all_reduce, in, out, count, type_, op_, comm_, stream);
      case Collective::kReduce:
        return nccl_.on(comm_, nccl_.reduce, in, out, count, type_, op_, call.root, comm_, stream);
      case Collective::kReduceScatter:
        return nccl_.on(comm_, nccl_.reduce_scatter, in, out, count, type_, op_, comm_, stream);
      case Collective::kBroadcast:
        return nccl_.on(comm_, nccl_.broadcast, in, out, count, type_, call.root, comm_, stream);
      case Collective::kAllGather:
        return nccl_.on(comm_, nccl_.all_gather, in, out, count, type_, comm_, stream);
      case Collective::kGather:
        if (nccl_.gather.address == nullptr) return exchange(buffers);
        return nccl_.on(comm_, nccl_.gather, in, out, count, type_, call.root, comm_, stream);
      case Collective::kScatter:
        if (nccl_.scatter.address == nullptr) return exchange(buffers);
        return nccl_.on(comm_, nccl_.scatter, in, out, count, type_, call.root, comm_, stream);
      case Collective::kAllToAll:
        if (nccl_.all_to_all.address == nullptr) return exchange(buffers);
        return nccl_.on(comm_, nccl_.all_to_all, in, out, count, type_, comm_, stream);
      case Collective::kAllGatherV:
      case Collective::kAllToAllV:
        return exchange(buffers);
      case Collective::kPermute:
        if (receives_.empty()) device_.zero({out, call.count * element_bytes_});
        return exchange(buffers);
      case Collective::kBarrier:
        // NCCL has no barrier, but no rank has a sum before every rank has contributed.
        return nccl_.on(comm_, nccl_.all_reduce, barrier_word_, barrier_word_, 1,
                        ElementType::kInt32, Operator::kSum, comm_, stream);
    }
  }

 private:
  /// One send or receive of a collective that NCCL has no function for.
  struct Message {
    int peer;
    Block block;
  };

  void plan_messages() {
    const Call& call = call_;
    const Block whole{0, call.count};
    const bool is_root = position_ == call.root;
    if (const auto target = call.target_of(position_)) sends_.push_back({*target, whole});
    if (const auto source = call.source_of(position_)) receives_.push_back({*source, whole});
    for (int peer = 0; peer < call.members; ++peer) {
      if (call.in_place && peer == position_) continue;
      if (call.collective == Collective::kGather) {
        if (peer == call.root) sends_.push_back({peer, whole});
        if (is_root) receives_.push_back({peer, call.block(peer)});
      } else if (call.collective == Collective::kScatter) {
        if (is_root) sends_.push_back({peer, call.block(peer)});
        if (peer == call.root) receives_.push_back({peer, whole});
      } else if (call.collective == Collective::kAllGatherV) {
        sends_.push_back({peer, {0, call.block(position_).count}});
        receives_.push_back({peer, call.block(peer)});
      } else if (call.traits().output == Extent::kBlockPerMember) {
        sends_.push_back({peer, call.sent(position_, peer)});
        receives_.push_back({peer, call.received(peer, position_)});
      }
    }
  }

  void exchange(Buffers buffers) const {
    nccl_(nccl_.group_start);
    for (const auto& [peer, block] : sends_) {
      if (block.count == 0) continue;
      nccl_.on(comm_, nccl_.send, buffers.input + block.offset * element_bytes_,
               block.count * parts_, type_, peer, comm_, device_.gpu()->handle());
    }
    for (const auto& [peer, block] : receives_) {
      if (block.count == 0) continue;
      nccl_.on(comm_, nccl_.receive, buffers.output + block.offset * element_bytes_,
               block.count * parts_, type_, peer, comm_, device_.gpu()->handle());
    }
    nccl_.on(comm_, nccl_.group_end);
  }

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
