#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "kernels/device.h"
#include "verify/check/findings.h"
#include "verify/check/group_values.h"
#include "verify/check/slot_layout.h"

namespace collbench {

/// A segment that was not as it should be after a call.
struct Fault {
  std::uint64_t round;
  Segment segment;  ///< One run.
  Region before;
  Region expected;
  Mismatch mismatch;
};

/// One member's buffers for a batch: a slot for each call, with values of its own round.
class Slots {
 public:
  using OnFault = std::function<void(const Fault&)>;

  /// `memory` must have room for the longest batch.
  Slots(Device& device, std::byte* memory, const SlotPlan& plan, GroupValues values, int position);

  const SlotLayout& layout() const { return layout_; }
  const GroupValues& values() const { return values_; }

  DataType dtype() const { return dtype_; }

  std::byte* address(int slot, std::size_t element) const {
    return memory_ + (slot * layout_.elements + element) * element_bytes_;
  }

  void fill(Batch batch);

  /// Checks every element of `done`, but for results that need a reference, and fills `next` in the
  /// same pass. While `on_fault` runs, the memory is as the call left it from the first wrong
  /// element to the segment's end.
  void check(Batch done, Batch next, const OnFault& on_fault);

  /// In decimal.
  std::vector<std::string> read(int slot, Block block);

 private:
  Region before(int slot, const Segment& run, std::uint64_t round) const;
  Region after(int slot, const Segment& run, std::uint64_t round) const;
  void fill(Batch batch, int from_slot);
  void check(Batch done, Batch next, int from_slot, int to_slot, const OnFault& on_fault);

  Device& device_;
  std::byte* memory_;
  DataType dtype_;
  std::size_t element_bytes_;
  SlotLayout layout_;
  GroupValues values_;
  int position_;
};

}  // namespace collbench
