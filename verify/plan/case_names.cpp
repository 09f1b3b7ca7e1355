// How a case is written: as an id, as a result's fields and as a command line.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "verify/plan/case.h"

namespace collbench {
namespace {

void add_form(const TensorForm& form, const Traits& traits, Qualifiers& list) {
  const bool splits = traits.input == Extent::kBlockPerMember;
  const bool joins = traits.output == Extent::kBlockPerMember;
  const std::size_t dim = splits ? form.split_dim : joins ? form.join_dim : 0;
  list.emplace_back("shape", shape_text(form.shape));
  if (dim != 0) list.emplace_back("dim", std::to_string(dim));
  if (joins && form.join_dim != dim) list.emplace_back("concat_dim", std::to_string(form.join_dim));
}

/// Each key is the name of an option. Reports are joined on ids, so a new one goes last and is
/// absent at its default.
Qualifiers options_of(const Case& item, bool shorten) {
  if (const auto* spec = std::get_if<ReshardSpec>(&item.work)) {
    const Reshard& reshard = *spec->reshard;
    return {{"mesh", reshard.mesh_text()},
            {"global_shape", shape_text(reshard.global())},
            {"from", reshard.text_of(reshard.from())},
            {"to", reshard.text_of(reshard.to())}};
  }
  if (const auto* sequence = std::get_if<SequenceSpec>(&item.work)) {
    return {{"calls", std::to_string(sequence->order.size())},
            {"sequence", fmt::format("{:016x}", sequence->hash)}};
  }
  Qualifiers list;
  const auto add_list = [&](const char* key, const std::string& text, std::size_t items) {
    list.emplace_back(key, shorten ? shortened(text, items) : text);
  };
  const CollectiveSpec& spec = *item.collective();
  const Partition& partition = *item.partition;
  if (spec.root != 0) list.emplace_back("root", std::to_string(spec.root));
  if (!partition.label.empty())
    list.emplace_back("groups", shorten ? partition.label : grouping_text(partition.groups));
  if (spec.pairing != Pairing{}) add_list("pairs", spec.pairing.text(), spec.pairing.listed.size());
  if (spec.skew != kDefaultSkew) list.emplace_back("skew", fmt::format("{}", spec.skew));
  if (spec.offset != 0) list.emplace_back("offset", std::to_string(spec.offset));
  if (spec.data != Data::kOrdinal) list.emplace_back("data", name_of(spec.data));
  if (const auto* form = std::get_if<TensorForm>(&spec.operands))
    add_form(*form, spec.traits(), list);
  if (const auto* given = std::get_if<TensorList>(&spec.operands)) {
    std::vector<std::string> entries;
    for (const auto& [count, dtype] : given->tensors)
      entries.push_back(fmt::format("{}:{}", count, name_of(dtype.value_or(spec.dtype))));
    add_list("tensors", fmt::format("{}", fmt::join(entries, ",")), entries.size());
    if (given->separate) list.emplace_back("coalesce", "no");
  }
  if (item.in_flight > 0) list.emplace_back("in_flight", std::to_string(item.in_flight));
  if (spec.onto_zeros) list.emplace_back("onto", "zeros");
  if (item.aggregate > 1) list.emplace_back("aggregate", std::to_string(item.aggregate));
  if (item.graph) list.emplace_back("graph", "yes");
  if (spec.matrix)
    list.emplace_back("matrix", shorten ? spec.matrix->label() : spec.matrix->text());
  return list;
}

Qualifiers qualifiers_of(const Case& item) {
  Qualifiers list = options_of(item, true);
  if (const auto* gradient = std::get_if<GradientSpec>(&item.work)) {
    const auto& [forward, backward] = *gradient;
    std::string origin(name_of(forward.collective));
    if (forward.traits().reduces && forward.op != Op::kSum && !backward.traits().reduces)
      origin += fmt::format(":{}", name_of(forward.op));
    list.emplace_back("backward_of", origin);
  }
  if (const std::string& name = item.partition->algorithm.name; !name.empty())
    list.emplace_back("algorithm", name);
  if (item.round != 0) list.emplace_back("round", std::to_string(item.round));
  if (item.is_drill()) list.emplace_back("drill", name_of(item.terms.injection->kind));
  return list;
}

/// With only the fields that make an id.
Result named_result(const Case& item) {
  const CollectiveSpec* spec = item.collective();
  const std::vector<DataType> dtypes = item.dtypes();
  const bool is_mixed = std::ranges::adjacent_find(dtypes, std::not_equal_to{}) != dtypes.end();
  const char* const other = std::holds_alternative<ReshardSpec>(item.work) ? "reshard" : "sequence";
  return {.id = "",
          .collective = std::string(spec != nullptr ? name_of(spec->collective) : other),
          .dtype = std::string(dtypes.empty() ? "none"
                               : is_mixed     ? "mixed"
                                              : name_of(dtypes[0])),
          .op = std::string(spec != nullptr ? spec->op_name() : "none"),
          .bytes = item.bytes,
          .in_place = spec != nullptr && spec->in_place,
          .qualifiers = qualifiers_of(item)};
}

}  // namespace

std::string Case::id() const { return id_of(named_result(*this)); }

std::string Case::command() const {
  const std::string fault = terms.injection ? " --inject " + terms.injection->text() : "";
  if (terms.origin)
    return fmt::format("{} --filter {}{}", *terms.origin->command, shell_word(id()), fault);
  if (const auto* gradient = std::get_if<GradientSpec>(&work)) {
    Case origin = *this;
    origin.work = gradient->forward;
    return origin.command() + " --backward";
  }
  const CollectiveSpec* spec = collective();
  const Result names = named_result(*this);
  const bool has_data = !dtypes().empty();
  std::string text = names.collective;
  if (has_data && (spec == nullptr || !std::holds_alternative<TensorList>(spec->operands)))
    text += " -d " + names.dtype;
  if (spec != nullptr && spec->traits().reduces) text += " -o " + names.op;
  if (has_data && spec != nullptr && std::holds_alternative<FlatBuffer>(spec->operands) &&
      !spec->matrix)
    text += fmt::format(" --sizes {}", bytes);
  if (names.in_place) text += " --placement in";
  for (auto [key, value] : options_of(*this, false)) {
    std::ranges::replace(key, '_', '-');
    text += fmt::format(" --{} {}", key, shell_word(value));
  }
  if (!partition->algorithm.name.empty()) text += " --algorithms " + partition->algorithm.name;
  return text + fault;
}

Result Case::blank_result() const {
  Result result = named_result(*this);
  result.id = id_of(result);
  result.scenario = terms.scenario;
  result.axes = terms.axes;
  result.tolerance = terms.tolerance;
  result.limits = terms.limits;
  if (terms.origin) {
    result.weight = terms.origin->weight;
    result.trace_call = terms.origin->first_call;
  }
  if (const auto* sequence = std::get_if<SequenceSpec>(&work)) {
    result.sequence_calls = sequence->order.size();
  } else if (const CollectiveSpec* spec = collective()) {
    result.count = spec->count;
    if (spec->traits().rooted != Rooted::kNo) result.root = spec->root;
    if (const auto* form = std::get_if<TensorForm>(&spec->operands))
      result.output_shape = form->output_shape(spec->traits(), partition->largest);
  } else {
    const Reshard& reshard = *std::get<ReshardSpec>(work).reshard;
    result.count = reshard.largest_shard();
    result.output_shape = reshard.shard_shape(reshard.to());
    result.route = reshard.route();
  }
  return result;
}

}  // namespace collbench
