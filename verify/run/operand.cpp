#include "verify/run/operand.h"

namespace collbench {

SlotPlan slot_plan_for(const Case& item, const Call& call, int position, bool result_at_front) {
  SlotPlan plan{.dtype = call.dtype,
                .in_place = call.in_place,
                .shape = buffer_shape(call, position, result_at_front),
                .offset = item.offset,
                .scrambles_input = result_at_front,
                .onto_zeros = item.onto_zeros};
  if (const auto& reshard = item.reshard) {
    plan.shape = {{0, elements_before(reshard->shard_shape(reshard->from()))},
                  {0, elements_before(reshard->shard_shape(reshard->to()))}};
  }
  if (!item.reshard && !item.form) return plan;
  for (const Step& step : item.steps_for(call)) plan.scratch.push_back(step.output_count());
  plan.scratch.pop_back();
  return plan;
}

Slots Operand::slots_for(Rank& rank, const Case& item, const Call& call, std::size_t number,
                         std::byte* memory) {
  const auto [group, position] = item.partition->places[rank.ordinal()];
  SlotPlan plan = slot_plan_for(item, call, position, rank.world.support(call).result_at_front);
  if (const auto& reshard = item.reshard) {
    plan.input_source = reshard->shard_of(reshard->from(), rank.ordinal());
    plan.flows = {reshard->shard_of(reshard->to(), rank.ordinal())};
  } else {
    plan.flows = item.form ? tensor_flows_to(call, *item.form, position) : flows_to(call, position);
  }
  const std::uint64_t key = derive(derive(rank.seed, item.id()), number);
  return {rank.device, memory, plan, GroupValues(item, call, item.partition->groups[group], key),
          position};
}

Operand::Operand(Rank& rank, const Case& item, Call call, std::size_t number, std::byte* memory)
    : rank_(rank),
      call_(std::move(call)),
      input_elements_(call_.traits().input == Extent::kOneBlock ? call_.count : call_.total()),
      slots_(slots_for(rank, item, call_, number, memory)) {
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

Scene Operand::scene() const {
  return {rank_.device,    call_,           slots_,
          input_elements_, rank_.ordinal(), rank_.hosts[rank_.ordinal()]};
}

void Operand::start(int slot) {
  const SlotLayout& layout = slots_.layout();
  Buffers buffers{nullptr, slots_.address(slot, layout.input.offset)};
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    buffers = {
        buffers.output,
        slots_.address(slot, i < layout.scratch.size() ? layout.scratch[i] : layout.output.offset)};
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
