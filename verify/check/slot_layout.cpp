#include "verify/check/slot_layout.h"

#include <algorithm>

namespace collbench {
namespace {

using Before = Segment::Before;
using After = Segment::After;

/// The least guard on each side of a buffer, and the buffers' alignment.
constexpr std::size_t kGuardBytes = 256;
constexpr std::size_t kPageBytes = 4096;

/// A buffer of `count` elements with its guards.
std::size_t padded(const SlotPlan& plan, std::size_t count) {
  const std::size_t guard = kGuardBytes / plan.element_bytes();
  return (plan.operand.offset + count + guard - 1) / guard * guard + 2 * guard;
}

std::size_t shared_count(const BufferShape& shape) {
  return std::max(shape.input.end(), shape.output.end());
}

bool holds(Block block, std::size_t element) {
  return block.offset <= element && element < block.end();
}

std::size_t window_step(const SlotPlan& plan) {
  return plan.windows > 1 ? kWindowStepBytes / plan.element_bytes() : 0;
}

std::size_t output_step(const SlotPlan& plan) {
  if (plan.windows == 1) return 0;
  // A large output moves by a whole page, as its offset in one can change a copy's time by a third.
  const std::size_t size = plan.element_bytes();
  return (plan.operand.shape.output.count * size >= 16 * kPageBytes ? kPageBytes
                                                                    : kOutputStepBytes) /
         size;
}

std::size_t input_room(const SlotPlan& plan) {
  return plan.operand.shape.input.count + (plan.windows - 1) * window_step(plan);
}

std::size_t output_room(const SlotPlan& plan) {
  return plan.operand.shape.output.count + output_step(plan);
}

}  // namespace

std::uint64_t SlotPlan::bytes() const {
  std::size_t elements = operand.in_place
                             ? padded(*this, shared_count(operand.shape))
                             : padded(*this, input_room(*this)) + padded(*this, output_room(*this));
  for (const Scratch& buffer : operand.scratch) elements += padded(*this, buffer.count);
  return elements * element_bytes();
}

SlotPlan slot_plan_for(const Program& program, const Instruction& instruction,
                       const Operand& operand, bool is_checked) {
  const ValueSpec& values = operand.values;
  // Other values repeat, and other layouts can move an old result to just where the new one
  // belongs.
  const bool is_plain = values.data == Data::kOrdinal && !values.onto_zeros && !values.tolerance &&
                        !values.is_global && operand.steps.size() == 1 &&
                        !(values.premultiplies && !format_of(values.dtype).is_float());
  if (!is_checked || operand.in_place || !is_plain) return {operand};
  const Call& call = std::get<LibraryCall>(operand.steps[0]).call;
  if (!call.shape.empty()) return {operand};
  const std::uint64_t bytes = call.count * size_of(values.dtype);
  // One draw serves many calls, so every member must lead some word of it.
  if (values.reduces && bytes / 8 < 4 * values.ranks.size()) return {operand};
  // However many buffers a call has, the slack stays a small part of the case's memory.
  const std::uint64_t buffers = instruction.operands.size() * program.calls_together;
  const std::uint64_t slack = std::max(bytes / 16, std::min(bytes, (64U << 10) / buffers));
  // Each window has a graph of its own, and a graph should be replayed again and again.
  const std::uint64_t most = program.graph ? 4 : 32;
  return {operand,
          static_cast<int>(std::clamp<std::uint64_t>(slack / kWindowStepBytes / 2 * 2, 1, most))};
}

SlotLayout::SlotLayout(const SlotPlan& plan, int window)
    : shift(window * window_step(plan)),
      input_is_read(plan.operand.shape.input_is_read),
      output_is_written(!plan.operand.flows.empty()) {
  plan.operand.in_place ? add_shared_buffer(plan) : add_separate_buffers(plan, window);
  for (const Scratch& buffer : plan.operand.scratch) add_scratch(plan, buffer);
  std::erase_if(segments, [](const Segment& segment) { return segment.place.count == 0; });
}

/// Sets `room` elements aside for a buffer, puts guards up to its ends and returns where it starts.
std::size_t SlotLayout::add_guarded(const SlotPlan& plan, Block buffer, std::size_t room,
                                    bool of_input) {
  const std::size_t lead = kGuardBytes / plan.element_bytes() + plan.operand.offset + buffer.offset;
  const std::size_t start = elements + lead;
  const std::size_t end = start + buffer.count;
  segments.push_back({.place = {elements, lead}, .of_input = of_input, .origin = start});
  elements += padded(plan, room);
  segments.push_back({.place = {end, elements - end}, .of_input = of_input, .origin = start});
  return start;
}

void SlotLayout::add_separate_buffers(const SlotPlan& plan, int window) {
  const std::size_t room = input_room(plan);
  const std::size_t values = add_guarded(plan, {0, room}, room, true);
  input = {values + shift, plan.operand.shape.input.count};
  const Flow source = plan.operand.input_source.value_or(Flow{{0, input.count}});
  segments.push_back({.place = {input.offset, source.output.count},
                      .before = Before::kInput,
                      .input_index = source.input_offset + shift,
                      .repeats = source.repeats});
  for (const Block slack : {Block{values, shift}, Block{input.end(), values + room - input.end()}})
    segments.push_back(
        {.place = slack, .before = Before::kSlack, .input_index = slack.offset - values});
  for (Segment& segment : segments) {
    segment.of_input = true;
    segment.origin = input.offset;
  }

  const Block moved{window % 2 * output_step(plan), plan.operand.shape.output.count};
  output = {add_guarded(plan, moved, output_room(plan), false), moved.count};
  if (!output_is_written) {
    segments.push_back({.place = output,
                        .before = plan.operand.values.onto_zeros ? Before::kBlank : Before::kGuard,
                        .origin = output.offset});
  }
  for (const Flow& flow : plan.operand.flows) {
    segments.push_back({.place = {output.offset + flow.output.offset, flow.output.count},
                        .before = Before::kBlank,
                        .after = After::kFlow,
                        .origin = output.offset,
                        .source = flow.source,
                        .member = flow.member,
                        .source_index = flow.input_offset + shift,
                        .repeats = flow.repeats});
  }
}

void SlotLayout::add_scratch(const SlotPlan& plan, const Scratch& buffer) {
  const bool is_read = !buffer.copy_of.empty();
  const std::size_t start = add_guarded(plan, {0, buffer.count}, buffer.count, is_read);
  scratch.push_back(start);
  if (!is_read) {
    segments.push_back({.place = {start, buffer.count},
                        .after = buffer.is_unused ? After::kUnchanged : After::kAnything,
                        .origin = start});
  }
  for (const Flow& flow : buffer.copy_of) {
    segments.push_back({.place = {start + flow.output.offset, flow.output.count},
                        .after = After::kCopy,
                        .of_input = true,
                        .origin = start,
                        .input_index = flow.input_offset,
                        .repeats = flow.repeats});
  }
}

void SlotLayout::add_shared_buffer(const SlotPlan& plan) {
  const std::size_t count = shared_count(plan.operand.shape);
  const std::size_t base = add_guarded(plan, {0, count}, count, false);
  input = {base + plan.operand.shape.input.offset, plan.operand.shape.input.count};
  output = {base + (plan.result_at_front ? 0 : plan.operand.shape.output.offset),
            plan.operand.shape.output.count};

  std::vector<std::size_t> cuts = {input.offset, input.end(), output.offset, output.end()};
  for (const Flow& flow : plan.operand.flows) cuts.push_back(output.offset + flow.output.offset);
  std::sort(cuts.begin(), cuts.end());
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());

  auto flow = plan.operand.flows.begin();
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
      if (plan.result_at_front) segment.after = After::kAnything;
    }
    segments.push_back(segment);
  }
  for (Segment& segment : segments)
    segment.origin = segment.of_input ? input.offset : output.offset;
}

}  // namespace collbench
