#include "verify/check/slot_layout.h"

#include <algorithm>

namespace collbench {
namespace {

/// The least guard on each side of a buffer, and the buffers' alignment.
constexpr std::size_t kGuardBytes = 256;

/// A buffer of `count` elements with its guards.
std::size_t padded(std::size_t count, std::size_t offset, DataType dtype) {
  const std::size_t guard = kGuardBytes / size_of(dtype);
  return (offset + count + guard - 1) / guard * guard + 2 * guard;
}

bool holds(Block block, std::size_t element) {
  return block.offset <= element && element < block.end();
}

}  // namespace

std::uint64_t SlotLayout::most_bytes(const Call& call, std::size_t offset) {
  const Traits& traits = call.traits();
  const std::size_t smaller = traits.input == traits.output ? call.total() : call.count;
  return size_of(call.dtype) * (padded(call.total(), offset, call.dtype) +
                                (call.in_place ? 0 : padded(smaller, offset, call.dtype)));
}

SlotLayout::SlotLayout(const Call& call, int position, std::size_t offset, bool result_at_front) {
  const BufferShape shape = buffer_shape(call, position, result_at_front);
  const std::vector<Flow> flows = flows_to(call, position);
  const std::size_t lead = kGuardBytes / size_of(call.dtype) + offset;
  const std::size_t input_area = call.in_place ? 0 : padded(shape.input.count, offset, call.dtype);
  input = {lead + shape.input.offset, shape.input.count};
  output = {input_area + lead + shape.output.offset, shape.output.count};
  input_is_read = shape.input_is_read;
  output_is_written = !flows.empty();
  elements =
      input_area + padded(call.in_place ? call.total() : shape.output.count, offset, call.dtype);

  std::vector<std::size_t> cuts = {0,           input_area,    elements,    input.offset,
                                   input.end(), output.offset, output.end()};
  for (const Flow& flow : flows) cuts.push_back(output.offset + flow.output.offset);
  std::sort(cuts.begin(), cuts.end());
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());

  auto flow = flows.begin();
  for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
    const std::size_t start = cuts[i];
    Segment segment{.place = {start, cuts[i + 1] - start}, .of_input = start < input_area};
    // In place, an input that is not read is the output, and must not hold the answer by chance.
    const bool is_input = holds(input, start) && (input_is_read || !call.in_place);
    if (is_input) segment.before = Segment::Before::kInput;
    if (output_is_written && holds(output, start)) {
      while (!holds(flow->output, start - output.offset)) ++flow;
      segment.after = Segment::After::kFlow;
      segment.flow = *flow;
      if (!is_input) segment.before = Segment::Before::kPoison;
    } else if (is_input) {
      segment.of_input = true;
      if (result_at_front) segment.after = Segment::After::kAnything;
    }
    segments.push_back(segment);
  }
}

}  // namespace collbench
