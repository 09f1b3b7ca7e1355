#include <algorithm>
#include <utility>

#include "verify/check/slots.h"

namespace collbench {
namespace {

class RefilledSlots final : public Slots {
 public:
  using Slots::Slots;

  void prepare(PlannedBatch next, bool /*was_any_wrong*/, const OnFault& /*on_fault*/) override {
    Fills fills(device_);
    for (int slot = std::exchange(refilled_, 0); slot < next.calls; ++slot) {
      for (const Segment& segment : layout_.segments)
        segment.for_each_run(
            [&](const Segment& run) { fills.add(before(call_in(next, slot), run)); });
    }
    fills.flush();
  }

  std::uint64_t check(Batch done, PlannedBatch next, const OnFault& on_fault) override {
    refilled_ = std::min(done.calls, next.calls);
    Checks checks(*this, on_fault);
    Fills fills(device_);
    for (int slot = 0; slot < done.calls; ++slot) {
      if (slot == refilled_) checks.flush();
      for (const Segment& segment : layout_.segments) {
        const bool is_checked =
            segment.after != Segment::After::kAnything &&
            !(segment.after == Segment::After::kFlow && values().needs_reference());
        segment.for_each_run([&](const Segment& run) {
          std::optional<Region> refill;
          if (slot < refilled_) refill = before(call_in(next, slot), run);
          if (is_checked) checks.add(call_in(done, slot), run, refill);
          if (!is_checked && refill) fills.add(*refill);
        });
      }
    }
    fills.flush();
    return checks.flush();
  }

  std::vector<Region> held_before(const Fault& fault) const override {
    return {before(fault.call, fault.segment)};
  }

  std::vector<CallValues> calls_before(std::uint64_t round) const override {
    std::vector<CallValues> calls;
    while (round-- > 0 && calls.size() < kCallsRemembered) calls.push_back({0, round, round});
    return calls;
  }

 private:
  static CallValues call_in(Batch batch, int slot) {
    return {slot, batch.first + slot, batch.first + slot};
  }

  int refilled_ = 0;  ///< The first slots of the next batch, which `check` has filled.
};

}  // namespace

std::unique_ptr<Slots> make_refilled_slots(Device& device, std::byte* memory, SlotPlan plan,
                                           std::uint64_t key) {
  return std::make_unique<RefilledSlots>(device, memory, plan, key);
}

}  // namespace collbench
