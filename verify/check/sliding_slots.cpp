// A slot's input is written once for an epoch of several batches. Each batch reads it through the
// next window, so that its calls have other values and other answers, and the output needs no
// poison. An epoch begins at the addresses that the last one ended on, which shows up a library
// that keeps an old copy of an address.

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "verify/check/slots.h"

namespace collbench {
namespace {

/// Of a large input, the bytes at each end that are checked after every call, beyond its slack.
constexpr std::size_t kEndBytes = 4096;

class SlidingSlots final : public Slots {
 public:
  using Slots::Slots;

  void prepare(PlannedBatch next, bool was_any_wrong, const OnFault& on_fault) override {
    if (ends_epoch(next) || was_any_wrong) check_middles(next, was_any_wrong, on_fault);
    if (next.calls == 0) return;
    ends_epoch(next) ? begin_epoch() : slide();
    ++batches_;
    if (std::ssize(slots_) < next.calls) slots_.resize(next.calls);
    Fills fills(device_);
    for (int slot = 0; slot < next.calls; ++slot) prepare_slot(slot, next.first + slot, fills);
    fills.flush();
  }

  std::uint64_t check(Batch done, PlannedBatch next, const OnFault& on_fault) override {
    std::set<int> changed_ends;
    const OnFault note = [&](const Fault& fault) {
      slots_[fault.call.slot].needs_fill = true;
      if (!is_large() || fault.segment.before != Segment::Before::kInput) return on_fault(fault);
      changed_ends.insert(fault.call.slot);
    };
    Checks checks(*this, note);
    Checks with_poison(*this, note);
    for (int number = 0; number < done.calls; ++number) {
      Slot& slot = slots_[number];
      slot.has_next_poison = is_rewritten(number, next);
      for (const Segment& segment : layout_.segments) {
        if (slot.has_next_poison && segment.before == Segment::Before::kBlank) {
          with_poison.add(slot.last, segment, in_next_epoch(number, segment));
        } else if (is_large() && segment.before == Segment::Before::kInput) {
          for (const Segment& end : ends_of(segment)) checks.add(slot.last, end);
        } else {
          checks.add(slot.last, segment);
        }
      }
    }
    const std::uint64_t examined = with_poison.flush() + checks.flush();
    for (const int slot : changed_ends) check_input(slot, on_fault);
    return examined;
  }

  std::vector<Region> held_before(const Fault& fault) const override {
    const Slot& slot = slots_[fault.call.slot];
    if (slot.was_filled || needs_poison(fault.segment)) return {before(fault.call, fault.segment)};
    std::vector<Region> regions;
    for (const Segment& segment : layout_of(slot.previous).segments)
      regions.push_back(after(slot.previous, segment));
    return regions;
  }

  std::vector<CallValues> calls_before(std::uint64_t round) const override {
    std::vector<CallValues> calls;
    std::copy_if(history_.rbegin(), history_.rend(), std::back_inserter(calls),
                 [&](const CallValues& call) { return call.round < round; });
    calls.resize(std::min<std::size_t>(calls.size(), kCallsRemembered));
    return calls;
  }

 private:
  struct Slot {
    CallValues last = {};
    CallValues previous = {};
    bool needs_fill = true;
    bool was_filled = false;  ///< Just before the last call.
    /// A large buffer gets the next epoch's values in the pass that checks it.
    bool has_next_input = false;
    bool has_next_poison = false;
    /// The first call after which the input's middle has not been checked.
    std::optional<std::uint64_t> unchecked_since = {};
  };

  std::size_t elements(std::size_t bytes) const { return bytes / plan_.element_bytes(); }
  bool is_large() const { return layout_.input.count > elements(kLargestInputCheckedWhole); }

  /// Zeros are the same through every window, and an old byte too often equals the new one.
  bool needs_poison(const Segment& segment) const {
    return segment.after == Segment::After::kFlow &&
           (segment.source == Flow::Source::kZeros || plan_.element_bytes() == 1);
  }

  SlotLayout layout_of(const CallValues& call) const {
    return SlotLayout(plan_, static_cast<int>(call.shift / elements(kWindowStepBytes)));
  }

  bool ends_epoch(PlannedBatch next) const {
    return slots_.empty() || next.calls == 0 || next.rewrites_inputs || batches_ == plan_.windows;
  }

  /// Whether a large slot gets new values just where it has its old ones.
  bool is_rewritten(int number, PlannedBatch next) const {
    return is_large() && ends_epoch(next) && number < next.calls &&
           slots_[number].last.shift == layout_.shift;
  }

  /// An odd step, as a sum's terms take another sign in odd draws.
  std::uint64_t next_first_draw() const {
    return slots_.empty() ? 0 : first_draw_ + (slots_.size() | 1);
  }

  Region in_next_epoch(int number, const Segment& segment) const {
    return before({.slot = number, .draw = next_first_draw() + number}, segment);
  }

  void begin_epoch() {
    first_draw_ = next_first_draw();
    batches_ = 0;
    for (Slot& slot : slots_) slot.needs_fill = true;
  }

  void slide() {
    window_ = (window_ + 1) % plan_.windows;
    layout_ = SlotLayout(plan_, window_);
  }

  void prepare_slot(int number, std::uint64_t round, Fills& fills) {
    Slot& slot = slots_[number];
    slot.previous = std::exchange(slot.last, {number, round, first_draw_ + number, layout_.shift});
    slot.was_filled = std::exchange(slot.needs_fill, false);
    if (is_large() && !slot.unchecked_since) slot.unchecked_since = round;
    history_.push_back(slot.last);
    if (history_.size() > kCallsRemembered + slots_.size()) history_.pop_front();
    for (const Segment& segment : layout_.segments) {
      const bool has_moved = layout_.output_is_written && !segment.of_input &&
                             segment.before == Segment::Before::kGuard;
      const bool is_done = (slot.has_next_input && segment.before == Segment::Before::kInput) ||
                           (slot.has_next_poison && segment.before == Segment::Before::kBlank);
      if (!is_done && (slot.was_filled || has_moved || needs_poison(segment)))
        fills.add(before(slot.last, segment));
    }
    slot.has_next_input = slot.has_next_poison = false;
  }

  /// What lies between them is the same memory through every window.
  std::vector<Segment> ends_of(const Segment& input) const {
    const std::size_t slack = elements((plan_.windows - 1) * kWindowStepBytes);
    std::vector<Segment> ends(2, input);
    ends[0].place.count = slack - layout_.shift + elements(kEndBytes);
    const std::size_t skipped = input.place.count - layout_.shift - elements(kEndBytes);
    ends[1].place = {input.place.offset + skipped, input.place.count - skipped};
    ends[1].input_index += skipped;
    return ends;
  }

  void check_input(int number, const OnFault& on_fault) {
    Slot& slot = slots_[number];
    const SlotLayout layout = layout_of(slot.last);
    const Segment& input =
        *std::ranges::find(layout.segments, Segment::Before::kInput, &Segment::before);
    Checks checks(*this, on_fault);
    checks.add(slot.last, input,
               slot.has_next_input ? std::optional(in_next_epoch(number, input)) : std::nullopt);
    checks.flush();
    slot.unchecked_since.reset();
  }

  void check_middles(PlannedBatch next, bool was_any_wrong, const OnFault& on_fault) {
    for (int number = 0; number < std::ssize(slots_); ++number) {
      Slot& slot = slots_[number];
      if (!slot.unchecked_since) continue;
      slot.has_next_input = is_rewritten(number, next);
      check_input(number, [&, first = *slot.unchecked_since](Fault fault) {
        slot.needs_fill = true;
        fault.suspects = {first, slot.last.round};
        // A change shows in the output of the next call that reads the slot.
        if (was_any_wrong && first < slot.last.round) fault.call.round = slot.previous.round;
        on_fault(fault);
      });
    }
  }

  std::vector<Slot> slots_;
  std::deque<CallValues> history_;
  std::uint64_t first_draw_ = 0;
  int window_ = 0;
  int batches_ = 0;  ///< Of this epoch.
};

}  // namespace

std::unique_ptr<Slots> make_sliding_slots(Device& device, std::byte* memory, SlotPlan plan,
                                          std::uint64_t key) {
  return std::make_unique<SlidingSlots>(device, memory, plan, key);
}

}  // namespace collbench
