#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "transports/call/flows.h"

namespace collbench {

/// Elements of a slot that hold one pattern before a call, and must hold one after it.
struct Segment {
  enum class Before : std::uint8_t { kGuard, kInput, kPoison };
  enum class After : std::uint8_t { kUnchanged, kFlow, kAnything };

  Block place;  ///< In the slot.
  Before before = Before::kGuard;
  After after = After::kUnchanged;
  Flow flow = {};         ///< With After::kFlow.
  bool of_input = false;  ///< Errors count elements from the input's start, not the output's.
};

/// The memory of one call on one member: its buffers, each between guards. All is in elements.
struct SlotLayout {
  /// `offset` misaligns the buffers.
  SlotLayout(const Call& call, int position, std::size_t offset, bool result_at_front);

  /// An upper bound on `elements` for any member, in bytes, at no cost.
  static std::uint64_t most_bytes(const Call& call, std::size_t offset);

  /// The index in its flow's source of a segment's first element.
  std::size_t source_index(const Segment& segment) const {
    return segment.flow.input_offset + (segment.place.offset - output.offset) -
           segment.flow.output.offset;
  }

  Block input;
  Block output;
  bool input_is_read = true;
  bool output_is_written = true;
  std::size_t elements = 0;       ///< A multiple of 256 bytes.
  std::vector<Segment> segments;  ///< They cover the slot, in order.
};

}  // namespace collbench
