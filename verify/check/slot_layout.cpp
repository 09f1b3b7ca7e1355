#include "verify/check/slot_layout.h"

#include <algorithm>

namespace collbench {
namespace {

using Before = Segment::Before;
using After = Segment::After;

/// The least guard on each side of a buffer, and the buffers' alignment.
constexpr std::size_t kGuardBytes = 256;

/// A buffer of `count` elements with its guards.
std::size_t padded(const SlotPlan& plan, std::size_t count) {
  const std::size_t guard = kGuardBytes / size_of(plan.dtype);
  return (plan.offset + count + guard - 1) / guard * guard + 2 * guard;
}

std::size_t shared_count(const BufferShape& shape) {
  return std::max(shape.input.end(), shape.output.end());
}

bool holds(Block block, std::size_t element) {
  return block.offset <= element && element < block.end();
}

}  // namespace

std::uint64_t SlotPlan::bytes() const {
  std::size_t elements = in_place
                             ? padded(*this, shared_count(shape))
                             : padded(*this, shape.input.count) + padded(*this, shape.output.count);
  for (const std::size_t count : scratch) elements += padded(*this, count);
  return elements * size_of(dtype);
}

SlotLayout::SlotLayout(const SlotPlan& plan)
    : input_is_read(plan.shape.input_is_read), output_is_written(!plan.flows.empty()) {
  plan.in_place ? add_shared_buffer(plan) : add_separate_buffers(plan);
  for (const std::size_t count : plan.scratch) {
    scratch.push_back(add_guarded(plan, count, false));
    segments.push_back({{scratch.back(), count}, Before::kGuard, After::kAnything});
  }
  std::erase_if(segments, [](const Segment& segment) { return segment.place.count == 0; });
}

/// Makes room for a buffer, adds its guards and returns where it starts.
std::size_t SlotLayout::add_guarded(const SlotPlan& plan, std::size_t count, bool of_input) {
  const std::size_t lead = kGuardBytes / size_of(plan.dtype) + plan.offset;
  const std::size_t start = elements + lead;
  segments.push_back({.place = {elements, lead}, .of_input = of_input});
  elements += padded(plan, count);
  segments.push_back({.place = {start + count, elements - start - count}, .of_input = of_input});
  return start;
}

void SlotLayout::add_separate_buffers(const SlotPlan& plan) {
  input = {add_guarded(plan, plan.shape.input.count, true), plan.shape.input.count};
  const Flow source = plan.input_source.value_or(Flow{{0, input.count}});
  segments.push_back({.place = {input.offset, source.output.count},
                      .before = Before::kInput,
                      .of_input = true,
                      .input_index = source.input_offset,
                      .repeats = source.repeats});
  output = {add_guarded(plan, plan.shape.output.count, false), plan.shape.output.count};
  if (!output_is_written)
    segments.push_back({output, plan.onto_zeros ? Before::kBlank : Before::kGuard});
  for (const Flow& flow : plan.flows) {
    segments.push_back({.place = {output.offset + flow.output.offset, flow.output.count},
                        .before = Before::kBlank,
                        .after = After::kFlow,
                        .source = flow.source,
                        .member = flow.member,
                        .source_index = flow.input_offset,
                        .repeats = flow.repeats});
  }
}

void SlotLayout::add_shared_buffer(const SlotPlan& plan) {
  const std::size_t count = shared_count(plan.shape);
  const std::size_t base = add_guarded(plan, count, false);
  input = {base + plan.shape.input.offset, plan.shape.input.count};
  output = {base + plan.shape.output.offset, plan.shape.output.count};

  std::vector<std::size_t> cuts = {input.offset, input.end(), output.offset, output.end()};
  for (const Flow& flow : plan.flows) cuts.push_back(output.offset + flow.output.offset);
  std::sort(cuts.begin(), cuts.end());
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());

  auto flow = plan.flows.begin();
  for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
    const std::size_t start = cuts[i];
    Segment segment{.place = {start, cuts[i + 1] - start}, .input_index = start - input.offset};
    // An input that is not read is only an output, and must not hold the answer by chance.
    const bool is_input = holds(input, start) && input_is_read;
    if (is_input) segment.before = Before::kInput;
    if (output_is_written && holds(output, start)) {
      while (!holds(flow->output, start - output.offset)) ++flow;
      segment.after = After::kFlow;
      segment.source = flow->source;
      segment.member = flow->member;
      segment.source_index = flow->input_offset + (start - output.offset - flow->output.offset);
      if (!is_input) segment.before = Before::kBlank;
    } else if (is_input) {
      segment.of_input = true;
      if (plan.scrambles_input) segment.after = After::kAnything;
    }
    segments.push_back(segment);
  }
}

}  // namespace collbench
