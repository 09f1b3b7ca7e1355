#pragma once

#include <memory>
#include <vector>

#include "verify/check/diagnosis.h"
#include "verify/run/rank.h"

namespace collbench {

/// An operand with its memory, and its calls prepared.
class BoundOperand {
 public:
  /// The members of its calls make one together. `injection` goes into the first call.
  BoundOperand(Rank& rank, SlotPlan plan, std::optional<Injection> injection, std::uint64_t key,
               std::byte* memory);

  const Operand& operand() const { return operand_; }
  Slots& slots() const { return *slots_; }
  FaultContext context() const {
    return {rank_.device, *slots_, rank_.ordinal(), rank_.hosts[rank_.ordinal()]};
  }

  void start(int slot);

  /// Takes the digests of its calls in order. For the second of two calls on the same inputs, it
  /// says whether both gave the same bits.
  std::optional<bool> repeats(Digest digest);

 private:
  Rank& rank_;
  const Operand& operand_;
  std::unique_ptr<Slots> slots_;
  std::vector<std::unique_ptr<Operation>> operations_;  ///< By step; null for a copy.
  std::uint64_t last_hash_ = 0;
};

}  // namespace collbench
