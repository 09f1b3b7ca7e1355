#pragma once

#include <memory>
#include <vector>

#include "verify/check/diagnosis.h"
#include "verify/run/rank.h"

namespace collbench {

/// Without its flows, which cost O(members).
SlotPlan slot_plan_for(const Case& item, const Call& call, int position, const Settings& settings,
                       bool result_at_front = false);

/// One tensor of a case on one rank: its buffers, and the steps that a call takes over them.
class Operand {
 public:
  /// The ranks of its steps make one together. `number` tells a case's tensors apart.
  Operand(Rank& rank, const Case& item, Call call, std::size_t number, std::byte* memory);

  Slots& slots() { return *slots_; }
  const Call& call() const { return call_; }
  FaultContext context() const;

  /// For the probes at the end of a case.
  void take_default_values(const Case& item);

  void start(int slot);

 private:
  struct Stage {
    Step step;
    int position;
    std::unique_ptr<Operation> operation;
  };

  GroupValues values_for(const Case& item) const;
  std::unique_ptr<Slots> slots_for(const Case& item, std::byte* memory) const;
  void copy_blocks(const Stage& stage, Buffers buffers) const;

  Rank& rank_;
  Call call_;
  std::size_t input_elements_;
  std::uint64_t key_;
  std::unique_ptr<Slots> slots_;
  std::vector<Stage> stages_;
};

}  // namespace collbench
