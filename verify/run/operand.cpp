#include "verify/run/operand.h"

#include <algorithm>

namespace collbench {
namespace {

/// The same on every member. With one window, inputs do not slide.
int windows_for(const Case& item, const Call& call, const Settings& settings) {
  // Each window has a graph of its own, and a graph should be replayed again and again.
  const std::uint64_t most = item.graph ? 4 : 32;
  const std::uint64_t bytes = call.count * size_of(call.dtype);
  // Other values repeat, and other layouts can move an old result to just where the new one
  // belongs.
  const bool is_plain = item.data == Data::kOrdinal && !item.onto_zeros && !item.terms.tolerance &&
                        !item.reshard && (!item.form || item.steps_for(call).size() == 1) &&
                        !(call.premultiplies && !format_of(call.dtype).is_float());
  // One draw serves many calls, so every member must lead some word of it.
  const bool covers_group = !call.traits().reduces || bytes / 8 >= 4ULL * call.members;
  if (!settings.check || call.in_place || !is_plain || !covers_group) return 1;
  // However many buffers a call has, the slack stays a small part of the case's memory.
  const std::uint64_t buffers = std::max<std::size_t>(item.tensors.size(), 1) * item.step();
  const std::uint64_t slack = std::max(bytes / 16, std::min(bytes, (64U << 10) / buffers));
  return static_cast<int>(std::clamp<std::uint64_t>(slack / kWindowStepBytes / 2 * 2, 1, most));
}

/// Says what each buffer between two steps must hold, where that is known.
void describe_scratch(const Case& item, const Call& call, int rank, SlotPlan& plan) {
  const std::vector<Step> steps = item.steps_for(call);
  const bool is_idle =
      call.traits().rooted != Rooted::kNo && item.partition->places[rank].position != call.root;
  for (std::size_t i = 0; i < plan.scratch.size(); ++i) {
    plan.scratch[i].is_unused = is_idle;
    if (is_idle || steps[i + 1].kind != Step::Kind::kCall) continue;
    plan.scratch[i].copy_of = item.reshard ? item.reshard->input_of(i + 1, rank)
                                           : packed_flows({item.form->shape}, item.form->shape,
                                                          item.form->split_dim, call.members);
  }
}

}  // namespace

SlotPlan slot_plan_for(const Case& item, const Call& call, int position, const Settings& settings,
                       bool result_at_front) {
  SlotPlan plan{.dtype = call.dtype,
                .in_place = call.in_place,
                .shape = buffer_shape(call, position, result_at_front),
                .offset = item.offset,
                .windows = windows_for(item, call, settings),
                .scrambles_input = result_at_front,
                .onto_zeros = item.onto_zeros};
  if (const auto& reshard = item.reshard) {
    plan.shape = {{0, elements_before(reshard->shard_shape(reshard->from()))},
                  {0, elements_before(reshard->shard_shape(reshard->to()))}};
  }
  if (!item.reshard && !item.form) return plan;
  for (const Step& step : item.steps_for(call)) plan.scratch.push_back({step.output_count()});
  plan.scratch.pop_back();
  return plan;
}

GroupValues Operand::values_for(const Case& item) const {
  const Partition& partition = *item.partition;
  return {item, call_, partition.groups[partition.places[rank_.ordinal()].group], key_};
}

std::unique_ptr<Slots> Operand::slots_for(const Case& item, std::byte* memory) const {
  const int rank = rank_.ordinal();
  const int position = item.partition->places[rank].position;
  SlotPlan plan = slot_plan_for(item, call_, position, rank_.settings,
                                rank_.world.support(call_).result_at_front);
  if (const auto& reshard = item.reshard) {
    plan.input_source = reshard->shard_of(reshard->from(), rank);
    plan.flows = {reshard->shard_of(reshard->to(), rank)};
  } else {
    plan.flows =
        item.form ? tensor_flows_to(call_, *item.form, position) : flows_to(call_, position);
  }
  if (!plan.scratch.empty()) describe_scratch(item, call_, rank, plan);
  const auto make = plan.windows > 1 ? make_sliding_slots : make_refilled_slots;
  return make(rank_.device, memory, std::move(plan), values_for(item), position);
}

void Operand::take_default_values(const Case& item) {
  slots_->set_values(values_for(item.with_default_values()));
}

Operand::Operand(Rank& rank, const Case& item, Call call, std::size_t number, std::byte* memory)
    : rank_(rank),
      call_(std::move(call)),
      input_elements_(call_.traits().input == Extent::kOneBlock ? call_.count : call_.total()),
      key_(derive(derive(rank.seed, item.id()), number)),
      slots_(slots_for(item, memory)) {
  if (item.reshard) input_elements_ = elements_before(item.reshard->global());
  const std::optional<Injection>& injection = item.terms.injection;
  bool injects = injection && number == 0;
  for (Step& step : item.steps_for(call_)) {
    const auto [group, position] = step.partition->places[rank.ordinal()];
    const Group& ranks = step.partition->groups[group];
    std::unique_ptr<Operation> operation;
    if (step.kind == Step::Kind::kCall) {
      Communicator& communicator = *rank.group_in(*step.partition);
      operation = injects && step.partition->places[injection->rank].group == group
                      ? prepare_with_fault(*injection, communicator, rank.device, step.call, ranks,
                                           position)
                      : communicator.prepare(step.call);
      injects = false;
    }
    stages_.push_back({std::move(step), position, std::move(operation)});
  }
}

FaultContext Operand::context() const {
  return {rank_.device,    call_,           *slots_,
          input_elements_, rank_.ordinal(), rank_.hosts[rank_.ordinal()]};
}

void Operand::start(int slot) {
  const SlotLayout& layout = slots_->layout();
  Buffers buffers{nullptr, slots_->address(slot, layout.input.offset)};
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    buffers = {buffers.output,
               slots_->address(
                   slot, i < layout.scratch.size() ? layout.scratch[i] : layout.output.offset)};
    stages_[i].operation ? stages_[i].operation->start(buffers) : copy_blocks(stages_[i], buffers);
  }
}

void Operand::copy_blocks(const Stage& stage, Buffers buffers) const {
  const auto& [kind, call, partition, rows] = stage.step;
  const std::size_t block = call.count * size_of(call.dtype);
  const std::size_t piece = block / rows;
  const std::size_t row = piece * call.members;
  if (kind == Step::Kind::kSlice) {
    return rank_.device.copy_rows(
        {buffers.output, piece, buffers.input + stage.position * piece, row, piece, rows});
  }
  if (call.traits().rooted != Rooted::kNo && stage.position != call.root) return;
  for (int member = 0; member < call.members; ++member) {
    rank_.device.copy_rows(kind == Step::Kind::kPack
                               ? RowCopy{buffers.output + member * block, piece,
                                         buffers.input + member * piece, row, piece, rows}
                               : RowCopy{buffers.output + member * piece, row,
                                         buffers.input + member * block, piece, piece, rows});
  }
}

}  // namespace collbench
