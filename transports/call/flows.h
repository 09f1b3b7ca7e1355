#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "transports/call/call.h"

namespace collbench {

/// Repeats a run of elements `count` times, each so much further on in the output and the input.
struct Stride {
  std::size_t count;
  std::size_t output;
  std::size_t input;
};

/// After the call, `output` holds what its source had in its input from `input_offset` on.
struct Flow {
  enum class Source : std::uint8_t { kZeros, kMember, kReduction };

  Block output;
  Source source = Source::kZeros;
  int member = 0;
  std::size_t input_offset = 0;
  std::vector<Stride> repeats = {};  ///< Along a tensor's outer dimensions, innermost first.
};

/// What a collective means for one member, in the order of its output. The flows cover the whole
/// output, or none of it if the call must leave it alone. Only the checker may use them: a
/// transport that did could be wrong in the same way.
std::vector<Flow> flows_to(const Call& call, int member);

/// A member's two buffers. In place, the offsets are from the start of one shared buffer.
struct BufferShape {
  Block input;
  Block output;
  bool input_is_read = true;
};

BufferShape buffer_shape(const Call& call, int member);

}  // namespace collbench
