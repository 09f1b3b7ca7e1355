#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "transports/call/flows.h"

namespace collbench {

/// Elements of a slot that hold one pattern before a call, and must hold one after it.
struct Segment {
  enum class Before : std::uint8_t { kGuard, kInput, kBlank };
  enum class After : std::uint8_t { kUnchanged, kFlow, kAnything };

  Block place;  ///< In the slot. With repeats, of the first run.
  Before before = Before::kGuard;
  After after = After::kUnchanged;
  bool of_input = false;        ///< Errors count elements from the input's start, not the output's.
  std::size_t input_index = 0;  ///< Of its first element in this member's input values.
  Flow::Source source = Flow::Source::kZeros;
  int member = 0;
  std::size_t source_index = 0;
  std::vector<Stride> repeats = {};

  /// Calls `body` with each contiguous run, as a segment with no repeats.
  template <typename Body>
  void for_each_run(Body body) const {
    Segment run{place, before, after, of_input, input_index, source, member, source_index};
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

/// What one call needs of one member's memory.
struct SlotPlan {
  DataType dtype;
  bool in_place;
  BufferShape shape;
  std::size_t offset = 0;                 ///< Misaligns the buffers.
  std::vector<std::size_t> scratch = {};  ///< Elements between the steps of a call.
  bool scrambles_input = false;
  bool onto_zeros = false;
  std::vector<Flow> flows = {};
  std::optional<Flow> input_source = {};  ///< If the input is a box of a larger tensor.

  /// It does not depend on the flows.
  std::uint64_t bytes() const;
};

/// The memory of one call on one member: its buffers, each between guards. All is in elements.
struct SlotLayout {
  explicit SlotLayout(const SlotPlan& plan);

  Block input;
  Block output;
  std::vector<std::size_t> scratch;  ///< Where each starts.
  bool input_is_read = true;
  bool output_is_written = true;
  std::size_t elements = 0;       ///< A multiple of 256 bytes.
  std::vector<Segment> segments;  ///< They cover the slot.

 private:
  std::size_t add_guarded(const SlotPlan& plan, std::size_t count, bool of_input);
  void add_separate_buffers(const SlotPlan& plan);
  void add_shared_buffer(const SlotPlan& plan);
};

}  // namespace collbench
