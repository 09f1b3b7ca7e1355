#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "verify/check/diagnosis.h"
#include "verify/run/rank.h"

namespace collbench {

/// An operand with its memory, and its calls prepared.
class BoundOperand {
 public:
  /// The members of its calls make one together. `injection` goes into the first call.
  BoundOperand(Rank& rank, SlotPlan plan, std::optional<Injection> injection, std::uint64_t key,
               std::byte* memory)
      : rank_(rank), operand_(plan.operand), operations_(operand_.steps.size()) {
    for (std::size_t i = 0; i < operations_.size(); ++i) {
      const auto* step = std::get_if<LibraryCall>(&operand_.steps[i]);
      if (step == nullptr) continue;
      const Partition& partition = *step->partition;
      const auto [group, position] = partition.places[rank.ordinal()];
      Communicator& communicator = *rank.group_in(partition);
      plan.result_at_front = rank.world.support(step->call).result_at_front;
      operations_[i] = injection && partition.places[injection->rank].group == group
                           ? prepare_with_fault(*injection, communicator, rank.device, step->call,
                                                partition.groups[group], position)
                           : communicator.prepare(step->call);
      injection.reset();
    }
    const auto make = plan.windows > 1 ? make_sliding_slots : make_refilled_slots;
    slots_ = make(rank.device, memory, plan, key);
  }

  const Operand& operand() const { return operand_; }
  Slots& slots() const { return *slots_; }
  FaultContext context() const {
    return {rank_.device, *slots_, rank_.ordinal(), rank_.hosts[rank_.ordinal()]};
  }

  void start(int slot) {
    const SlotLayout& layout = slots_->layout();
    Buffers buffers{nullptr, slots_->address(slot, layout.input.offset)};
    for (std::size_t i = 0; i < operations_.size(); ++i) {
      const std::size_t output =
          i < layout.scratch.size() ? layout.scratch[i] : layout.output.offset;
      buffers = {buffers.output, slots_->address(slot, output)};
      operations_[i] ? operations_[i]->start(buffers)
                     : copy_blocks(std::get<BlockCopy>(operand_.steps[i]), buffers);
    }
  }

  /// Takes the digests of its calls in order. For the second of two calls on the same inputs, it
  /// says whether both gave the same bits.
  std::optional<bool> repeats(Digest digest) {
    const bool is_same = std::exchange(last_hash_, digest.hash) == digest.hash;
    return digest.round % 2 == 1 ? std::optional(is_same) : std::nullopt;
  }

 private:
  void copy_blocks(const BlockCopy& copy, Buffers buffers) const {
    const auto& [to, from, width, rows, blocks] = copy;
    for (int block = 0; block < blocks; ++block) {
      rank_.device.copy_rows({buffers.output + to.start + block * to.block, to.row,
                              buffers.input + from.start + block * from.block, from.row, width,
                              rows});
    }
  }

  Rank& rank_;
  const Operand& operand_;
  std::unique_ptr<Slots> slots_;
  std::vector<std::unique_ptr<Operation>> operations_;  ///< By step; null for a copy.
  std::uint64_t last_hash_ = 0;
};

}  // namespace collbench
