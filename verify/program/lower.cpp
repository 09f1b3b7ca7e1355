#include "verify/program/lower.h"

#include <limits>
#include <utility>

namespace collbench {
namespace {

/// From rows that each hold a piece of every member's block, to whole blocks.
BlockCopy packing_copy(std::size_t block_bytes, std::size_t rows, int members) {
  const std::size_t width = block_bytes / rows;
  return {{block_bytes, width}, {width, width * members}, width, rows, members};
}

/// Adds a call with the copies that make its blocks contiguous, and a scratch buffer after each.
/// The call reads the box at `corner` of the input values.
void add_packed_call(const Program& program, Operand& operand, const LibraryCall& step,
                     const TensorForm& form, const Corner& corner) {
  const Call& call = step.call;
  const Traits& traits = call.traits();
  const bool is_idle =
      traits.rooted != Rooted::kNo && step.partition->places[program.rank].position != call.root;
  const auto add_copy = [&](std::size_t rows, bool unpacks) {
    if (rows == 1 || program.passes_shapes) return;
    BlockCopy copy = packing_copy(call.count * size_of(call.dtype), rows, call.members);
    if (unpacks) std::swap(copy.to, copy.from);
    if (is_idle) copy.blocks = 0;
    operand.steps.emplace_back(copy);
    operand.scratch.push_back({call.total(), is_idle});
  };
  add_copy(form.split_rows(traits, call.members), false);
  if (!operand.scratch.empty() && !is_idle && !program.is_outline) {
    const bool is_packed = traits.input == Extent::kBlockPerMember && !program.passes_shapes;
    const int pieces = is_packed ? call.members : 1;
    operand.scratch.back().copy_of = packed_flows(corner, form.shape, form.split_dim, pieces);
  }
  Call& made = std::get<LibraryCall>(operand.steps.emplace_back(step)).call;
  if (program.passes_shapes) {
    made.shape = form.shape;
    made.split_dim = form.split_dim;
    made.join_dim = form.join_dim;
  }
  operand.scratch.push_back(
      {traits.output == Extent::kOneBlock ? call.count : call.total(), is_idle});
  add_copy(form.join_rows(traits, call.members), true);
}

Operand operand_for(const Program& program, const CollectiveSpec& spec, LibraryCall step,
                    const Terms& terms) {
  const Call& call = step.call;
  const Traits& traits = call.traits();
  const auto [group, position] = step.partition->places[program.rank];
  const Group& ranks = step.partition->groups[group];
  Operand operand{
      .values = {.ranks = ranks,
                 .dtype = call.dtype,
                 .elements = traits.input == Extent::kOneBlock ? call.count : call.total(),
                 .reduces = traits.reduces,
                 .op = call.op,
                 .premultiplies = call.premultiplies,
                 .data = spec.data,
                 .onto_zeros = spec.onto_zeros,
                 .tolerance = terms.tolerance},
      .position = position,
      .shape = buffer_shape(call, position),
      .in_place = call.in_place,
      .offset = spec.offset};
  if (terms.injection && step.partition->places[terms.injection->rank].group == group) {
    operand.why_no_injection = terms.injection->why_inapplicable(
        {call.dtype, traits, call.op, call.root, call.in_place}, ranks);
  }
  if (const auto* form = std::get_if<TensorForm>(&spec.operands)) {
    if (!program.is_outline) operand.flows = tensor_flows_to(call, *form, position);
    add_packed_call(program, operand, step, *form, {form->shape});
    operand.scratch.pop_back();
  } else {
    if (!program.is_outline) operand.flows = flows_to(call, position);
    operand.steps.emplace_back(std::move(step));
  }
  return operand;
}

/// It uses neither the operands nor the flows, so that it cannot be wrong together with them.
void add_owed(std::vector<std::uint64_t>& owed, const CollectiveSpec& spec, const Group& ranks) {
  const Traits& traits = spec.traits();
  std::uint64_t elements =
      spec.count * (traits.output == Extent::kBlockPerMember ? ranks.size() : 1);
  if (traits.ragged && !spec.matrix)
    elements = skewed_starts(spec.count, static_cast<int>(ranks.size()), spec.skew).back();
  if (!traits.has_data()) {
    // Rank 0 checks a barrier, by its members' times.
    owed[0] += ranks.size();
  } else if (spec.matrix) {
    for (int to = 0; to < std::ssize(ranks); ++to) {
      for (int from = 0; from < std::ssize(ranks); ++from)
        owed[ranks[to]] += spec.matrix->count(from, to);
    }
  } else if (traits.rooted == Rooted::kOutput) {
    owed[ranks[spec.root]] += elements;
  } else {
    for (const int rank : ranks) owed[rank] += elements;
  }
}

std::uint64_t calls_to_show_unwritten(const CollectiveSpec& spec) {
  constexpr std::uint64_t kNever = std::numeric_limits<std::uint64_t>::max();
  if (spec.onto_zeros) return kNever;
  if (!spec.in_place) return 0;
  if (spec.data == Data::kRank || spec.data == Data::kOnes || spec.data == Data::kEqual)
    return kNever;
  if (!spec.traits().reduces || (spec.op != Op::kMin && spec.op != Op::kMax)) return 0;
  // Some member holds each answer. Only the default values are sure to make that another within
  // three words or calls.
  if (spec.data != Data::kOrdinal) return kNever;
  return spec.count * size_of(spec.dtype) < 3 * sizeof(std::uint64_t) ? 3 : 0;
}

/// The program's partition is the whole mesh.
void append_reshard(Program& program, const Reshard& reshard, DataType dtype, const Terms& terms) {
  const int rank = program.rank;
  const std::size_t output_count = elements_before(reshard.shard_shape(reshard.to()));
  Operand operand{
      .values = {.ranks = program.partition->groups.front(),
                 .dtype = dtype,
                 .elements = elements_before(reshard.global()),
                 .is_global = true},
      .position = rank,
      .shape = {{0, elements_before(reshard.shard_shape(reshard.from()))}, {0, output_count}},
      .input_source = reshard.shard_of(reshard.from(), rank),
      .flows = {reshard.shard_of(reshard.to(), rank)}};
  for (const auto& [before, form, partition, collective, count] : reshard.moves()) {
    const int members = partition->largest;
    if (collective) {
      const Call call{.collective = *collective,
                      .dtype = dtype,
                      .members = members,
                      .count = count,
                      .captured = program.graph};
      add_packed_call(program, operand, {call, partition}, form, reshard.corner_of(before, rank));
      program.collectives.emplace_back(partition, *collective);
      continue;
    }
    const std::size_t rows = form.split_rows({.input = Extent::kBlockPerMember}, members);
    BlockCopy slice = packing_copy(count * size_of(dtype), rows, members);
    slice.from.start = partition->places[rank].position * slice.width;
    slice.blocks = 1;
    operand.steps.emplace_back(slice);
    operand.scratch.push_back({count});
  }
  operand.scratch.pop_back();
  if (terms.injection)
    operand.why_no_injection = terms.injection->why_inapplicable({dtype}, operand.values.ranks);
  program.instructions.push_back({program.partition, terms.injection});
  program.instructions.back().operands.push_back(std::move(operand));
  program.bytes += reshard.largest_shard() * size_of(dtype);
  if (rank == 0 && !program.is_outline)
    program.owed.assign(program.partition->places.size(), output_count);
}

/// A fault goes into the first call that its rank makes.
void append_sequence(Program& program, const SequenceSpec& sequence,
                     std::optional<Injection> injection) {
  for (const std::uint32_t number : sequence.order) {
    const Case& call = (*sequence.calls)[number];
    Terms terms;
    if (injection && call.partition->places[injection->rank].group >= 0)
      terms.injection = std::exchange(injection, std::nullopt);
    append(program, *call.collective(), call.partition, terms);
  }
}

}  // namespace

void append(Program& program, const CollectiveSpec& spec,
            const std::shared_ptr<const Partition>& partition, const Terms& terms) {
  const auto* list = std::get_if<TensorList>(&spec.operands);
  const bool coalesces_tensors = list != nullptr && list->tensors.size() > 1 && !list->separate;
  const bool aggregates = program.calls_together > 1 && !program.is_in_flight;
  Instruction instruction{
      .partition = partition,
      .injection = terms.injection,
      .is_coalesced = (coalesces_tensors || aggregates) && !terms.injection,
      .replicated_elements = spec.collective == Collective::kAllReduce ? spec.count : 0};
  if (const int group = partition->places[program.rank].group; group >= 0) {
    for (Call& call : spec.calls_for(static_cast<int>(partition->groups[group].size()))) {
      call.overlapped = program.is_in_flight || instruction.is_coalesced;
      call.coalesced = instruction.is_coalesced;
      call.captured = program.graph;
      instruction.operands.push_back(
          operand_for(program, spec, {std::move(call), partition}, terms));
    }
  }
  program.instructions.push_back(std::move(instruction));
  program.collectives.emplace_back(partition, spec.collective);
  program.bytes += spec.bytes_for(partition->largest);
  program.offset_bytes += spec.offset * size_of(spec.dtype);
  program.calls_to_show_unwritten =
      std::max(program.calls_to_show_unwritten, calls_to_show_unwritten(spec));
  if (program.rank != 0 || program.is_outline) return;
  program.owed.resize(partition->places.size());
  for (const Group& ranks : partition->groups) add_owed(program.owed, spec, ranks);
}

Program lower(const Case& item, int rank, bool is_outline, bool passes_shapes) {
  const Terms& terms = item.terms;
  Program program{.rank = rank,
                  .partition = item.timed_groups ? item.timed_groups : item.partition,
                  .is_outline = is_outline,
                  .passes_shapes = passes_shapes,
                  .calls_together = std::max(item.in_flight, item.aggregate),
                  .is_in_flight = item.in_flight > 0,
                  .graph = item.graph,
                  .expects_wrong_data = item.is_drill() || !terms.known_failure.empty(),
                  .skip_reason = terms.skip_reason};
  if (!program.skip_reason.empty()) return program;
  if (const auto* spec = std::get_if<ReshardSpec>(&item.work)) {
    append_reshard(program, *spec->reshard, spec->dtype, terms);
  } else if (const auto* sequence = std::get_if<SequenceSpec>(&item.work)) {
    append_sequence(program, *sequence, terms.injection);
  } else {
    append(program, *item.collective(), item.partition, terms);
  }
  if (rank != 0 || is_outline) return program;
  for (const Group& ranks : program.partition->groups)
    program.bus_factors.push_back(item.bus_factor(static_cast<int>(ranks.size())));
  return program;
}

}  // namespace collbench
