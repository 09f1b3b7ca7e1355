#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/device.h"
#include "verify/check/findings.h"
#include "verify/check/group_values.h"
#include "verify/check/slot_layout.h"

namespace collbench {

/// Which values one call had.
struct CallValues {
  int slot = 0;
  std::uint64_t round = 0;
  std::uint64_t draw = 0;  ///< For GroupValues.
  std::size_t shift = 0;   ///< As in SlotLayout.
};

/// A segment that was not as it should be after a call.
struct Fault {
  CallValues call;
  Segment segment;  ///< One run.
  Region expected;
  Mismatch mismatch;
  /// For an input that is not checked after every call: the calls that may have changed it.
  struct Suspects {
    std::uint64_t first;
    std::uint64_t last;
  };
  std::optional<Suspects> suspects = {};
};

/// One member's buffers for a batch, with a slot for each call. Calls to `prepare` and `check`
/// alternate. While an OnFault runs, the memory is as the call left it from the first wrong element
/// to the segment's end.
class Slots {
 public:
  using OnFault = std::function<void(const Fault&)>;

  /// `memory` must have room for the longest batch. `key` seeds the values.
  Slots(Device& device, std::byte* memory, SlotPlan plan, std::uint64_t key);
  virtual ~Slots() = default;

  /// Makes the slots ready for `next`, which is empty at the end of a case. `was_any_wrong` says
  /// that some rank found wrong data in the last batch.
  virtual void prepare(PlannedBatch next, bool was_any_wrong, const OnFault& on_fault) = 0;

  /// Checks `done`, but for results that need a reference, and returns how many elements of the
  /// outputs the device examined. It may begin on `next` in the same pass over memory.
  virtual std::uint64_t check(Batch done, PlannedBatch next, const OnFault& on_fault) = 0;

  /// What the memory of a wrong output held before the call.
  virtual std::vector<Region> held_before(const Fault& fault) const = 0;
  /// Some of the calls before `round`, the latest first.
  virtual std::vector<CallValues> calls_before(std::uint64_t round) const = 0;

  /// Of the batch that was last prepared.
  const SlotLayout& layout() const { return layout_; }
  const GroupValues& values() const { return values_; }
  /// It must come between a `check` that began on nothing and a `prepare`.
  void take_default_values() { values_ = GroupValues(values_.spec().with_defaults(), key_); }

  std::byte* address(int slot, std::size_t element) const {
    return memory_ + (slot * layout_.elements + element) * element_bytes_;
  }

  /// In decimal.
  std::vector<std::string> read(int slot, Block block);

 protected:
  static constexpr std::uint64_t kCallsRemembered = 64;

  /// Regions go to the device a few hundred at a time, as thousands of members times a batch would
  /// be large.
  class Fills {
   public:
    explicit Fills(Device& device) : device_(device) {}
    void add(const Region& region);
    void flush();

   private:
    Device& device_;
    std::vector<Region> regions_;
  };

  class Checks {
   public:
    Checks(const Slots& slots, const OnFault& on_fault) : slots_(slots), on_fault_(on_fault) {}
    /// Between two flushes, all runs have a `refill` or none has.
    void add(const CallValues& call, const Segment& run, const std::optional<Region>& refill = {});
    /// Returns the output elements examined so far.
    std::uint64_t flush();

   private:
    const Slots& slots_;
    const OnFault& on_fault_;
    std::vector<std::pair<CallValues, Segment>> runs_;
    std::vector<Region> regions_;
    std::vector<Region> refills_;
    std::uint64_t examined_ = 0;
  };

  Region before(const CallValues& call, const Segment& run) const;
  Region after(const CallValues& call, const Segment& run) const;

  Device& device_;
  SlotPlan plan_;
  SlotLayout layout_;

 private:
  std::byte* memory_;
  std::size_t element_bytes_;
  std::uint64_t key_;
  GroupValues values_;
};

/// Each call gets a whole new input and a poisoned output.
std::unique_ptr<Slots> make_refilled_slots(Device& device, std::byte* memory, SlotPlan plan,
                                           std::uint64_t key);

/// Each call reads a longer input from another offset, so that little but its output is touched.
/// The plan has several windows.
std::unique_ptr<Slots> make_sliding_slots(Device& device, std::byte* memory, SlotPlan plan,
                                          std::uint64_t key);

/// Sliding inputs up to this size are checked whole after every call, and larger ones at their
/// ends.
constexpr std::uint64_t kLargestInputCheckedWhole = std::uint64_t{1} << 20;

}  // namespace collbench
