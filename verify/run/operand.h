#pragma once

#include <memory>
#include <vector>

#include "verify/check/diagnosis.h"
#include "verify/run/rank.h"

namespace collbench {

/// Without its flows, which cost O(members).
SlotPlan slot_plan_for(const Case& item, const Call& call, int position, bool result_at_front);

/// One tensor of a case on one rank: its buffers, and the steps that a call takes over them.
class Operand {
 public:
  /// The ranks of its steps make one together. `number` tells a case's tensors apart.
  Operand(Rank& rank, const Case& item, Call call, std::size_t number, std::byte* memory);

  Slots& slots() { return slots_; }
  const Call& call() const { return call_; }
  Scene scene() const;

  void start(int slot);

 private:
  struct Stage {
    Step step;
    int position;
    std::unique_ptr<Operation> operation;
  };

  static Slots slots_for(Rank& rank, const Case& item, const Call& call, std::size_t number,
                         std::byte* memory);
  void copy_blocks(const Stage& stage, Buffers buffers) const;

  Rank& rank_;
  Call call_;
  std::size_t input_elements_;
  Slots slots_;
  std::vector<Stage> stages_;
};

}  // namespace collbench
