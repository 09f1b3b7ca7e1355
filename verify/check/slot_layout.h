#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "verify/program/program.h"

namespace collbench {

/// Elements of a slot that hold one pattern before a call, and must hold one after it.
struct Segment {
  /// kSlack is input values that lie outside this call's window.
  enum class Before : std::uint8_t { kGuard, kInput, kSlack, kBlank };
  /// kCopy is input values that earlier steps have put there for the library to read.
  enum class After : std::uint8_t { kUnchanged, kFlow, kCopy, kAnything };

  Block place;  ///< In the slot. With repeats, of the first run.
  Before before = Before::kGuard;
  After after = After::kUnchanged;
  bool of_input = false;        ///< It is in or beside an input, not the output.
  std::size_t origin = 0;       ///< Where that buffer starts, for errors to count elements from.
  std::size_t input_index = 0;  ///< Of its first element in this member's input values.
  Flow::Source source = Flow::Source::kZeros;
  int member = 0;
  std::size_t source_index = 0;
  std::vector<Stride> repeats = {};

  /// Calls `body` with each contiguous run, as a segment with no repeats.
  template <typename Body>
  void for_each_run(Body body) const {
    Segment run{place, before, after, of_input, origin, input_index, source, member, source_index};
    std::size_t runs = 1;
    for (const Stride& stride : repeats) runs *= stride.count;
    for (std::size_t number = 0; number < runs; ++number) {
      std::size_t on = 0;
      run.place = place;
      std::size_t rest = number;
      for (const Stride& stride : repeats) {
        run.place.offset += rest % stride.count * stride.output;
        on += rest % stride.count * stride.input;
        rest /= stride.count;
      }
      run.input_index = input_index + on;
      run.source_index = source_index + on;
      body(run);
    }
  }
};

/// How far an input's window moves from one call to the next, and how far the output moves to and
/// fro. What the last call left there is then neither this call's result nor an earlier one, and
/// none of them is a power of two away, as misplaced chunks mostly are.
constexpr std::size_t kWindowStepBytes = 5 * 256;
constexpr std::size_t kOutputStepBytes = 2 * 256;

/// What one call needs of one member's memory.
struct SlotPlan {
  const Operand& operand;
  int windows = 1;  ///< The places from which a call may read a longer input. Only out of place.
  bool result_at_front = false;  ///< As in Support.

  std::size_t element_bytes() const { return size_of(operand.values.dtype); }
  /// An outline is enough for it.
  std::uint64_t bytes() const;
};

/// Every member gets the same number of windows. With one, inputs do not slide.
SlotPlan slot_plan_for(const Program& program, const Instruction& instruction,
                       const Operand& operand, bool is_checked);

/// The memory of one call on one member: its buffers, each between guards. All is in elements.
struct SlotLayout {
  explicit SlotLayout(const SlotPlan& plan, int window = 0);

  Block input;
  Block output;
  std::size_t shift = 0;             ///< The index of the input's first element among its values.
  std::vector<std::size_t> scratch;  ///< Where each starts.
  bool input_is_read = true;
  bool output_is_written = true;
  std::size_t elements = 0;       ///< A multiple of 256 bytes.
  std::vector<Segment> segments;  ///< They cover the slot.

 private:
  std::size_t add_guarded(const SlotPlan& plan, Block buffer, std::size_t room, bool of_input);
  void add_separate_buffers(const SlotPlan& plan, int window);
  void add_scratch(const SlotPlan& plan, const Scratch& buffer);
  void add_shared_buffer(const SlotPlan& plan);
};

}  // namespace collbench
