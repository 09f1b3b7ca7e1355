// How a case is written: as an id, as a result's fields and as a command line.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "verify/plan/case.h"

namespace collbench {
namespace {

std::string tensors_text(const Case& item) {
  std::vector<std::string> entries;
  for (const Tensor& tensor : item.tensors) {
    entries.push_back(
        fmt::format("{}:{}", tensor.count, name_of(tensor.dtype.value_or(item.dtype))));
  }
  return fmt::format("{}", fmt::join(entries, ","));
}

std::string_view dtype_text(const Case& item) {
  if (!item.traits().has_data()) return "none";
  const auto type_of = [&](const Tensor& tensor) { return tensor.dtype.value_or(item.dtype); };
  if (item.tensors.empty()) return name_of(item.dtype);
  const bool mixed =
      std::ranges::adjacent_find(item.tensors, std::not_equal_to{}, type_of) != item.tensors.end();
  return mixed ? "mixed" : name_of(type_of(item.tensors.front()));
}

void add_form(const Case& item, Qualifiers& list) {
  const TensorForm& form = *item.form;
  const bool splits = item.traits().input == Extent::kBlockPerMember;
  const bool joins = item.traits().output == Extent::kBlockPerMember;
  const std::size_t dim = splits ? form.split_dim : joins ? form.join_dim : 0;
  list.emplace_back("shape", shape_text(form.shape));
  if (dim != 0) list.emplace_back("dim", std::to_string(dim));
  if (joins && form.join_dim != dim) list.emplace_back("concat_dim", std::to_string(form.join_dim));
}

/// Each key is the name of an option. Reports are joined on ids, so a new one goes last and is
/// absent at its default.
Qualifiers options_of(const Case& item, bool shorten) {
  Qualifiers list;
  const auto add_list = [&](const char* key, const std::string& text, std::size_t items) {
    list.emplace_back(key, shorten ? shortened(text, items) : text);
  };
  const Partition& partition = *item.partition;
  if (item.root != 0) list.emplace_back("root", std::to_string(item.root));
  if (!partition.label.empty())
    list.emplace_back("groups", shorten ? partition.label : grouping_text(partition.groups));
  if (item.pairing != Pairing{}) add_list("pairs", item.pairing.text(), item.pairing.listed.size());
  if (item.skew != kDefaultSkew) list.emplace_back("skew", fmt::format("{}", item.skew));
  if (item.offset != 0) list.emplace_back("offset", std::to_string(item.offset));
  if (item.data != Data::kOrdinal) list.emplace_back("data", name_of(item.data));
  if (item.form) add_form(item, list);
  if (!item.tensors.empty()) add_list("tensors", tensors_text(item), item.tensors.size());
  if (item.separate) list.emplace_back("coalesce", "no");
  if (item.in_flight > 0) list.emplace_back("in_flight", std::to_string(item.in_flight));
  if (item.onto_zeros) list.emplace_back("onto", "zeros");
  if (item.aggregate > 1) list.emplace_back("aggregate", std::to_string(item.aggregate));
  if (item.graph) list.emplace_back("graph", "yes");
  if (const auto& reshard = item.reshard) {
    list.insert(list.end(), {{"mesh", reshard->mesh_text()},
                             {"global_shape", shape_text(reshard->global())},
                             {"from", reshard->text_of(reshard->from())},
                             {"to", reshard->text_of(reshard->to())}});
  }
  return list;
}

Result named_result(const Case& item) {
  return {.id = "",
          .collective = std::string(item.name()),
          .dtype = std::string(dtype_text(item)),
          .op = std::string(item.op_name()),
          .bytes = item.bytes,
          .in_place = item.in_place,
          .qualifiers = item.qualifiers()};
}

}  // namespace

Qualifiers Case::qualifiers() const {
  Qualifiers list = options_of(*this, true);
  if (forward) {
    const bool own_op = forward->traits().reduces && forward->op != Op::kSum && !traits().reduces;
    list.emplace_back("backward_of", fmt::format("{}{}{}", forward->name(), own_op ? ":" : "",
                                                 own_op ? name_of(forward->op) : ""));
  }
  if (round != 0) list.emplace_back("round", std::to_string(round));
  if (is_drill) list.emplace_back("drill", name_of(terms.injection->kind));
  return list;
}

std::string Case::id() const { return id_of(named_result(*this)); }

std::string Case::command() const {
  if (forward) {
    Case origin = *forward;
    origin.terms = terms;
    return origin.command() + " --backward";
  }
  std::string text(name());
  if (traits().has_data() && tensors.empty()) text += fmt::format(" -d {}", name_of(dtype));
  if (traits().reduces) text += fmt::format(" -o {}", op_name());
  if (traits().has_data() && tensors.empty() && !form && !reshard)
    text += fmt::format(" --sizes {}", bytes);
  if (in_place) text += " --placement in";
  for (auto [key, value] : options_of(*this, false)) {
    std::ranges::replace(key, '_', '-');
    text += fmt::format(" --{} {}", key, shell_word(value));
  }
  if (terms.injection) text += " --inject " + terms.injection->text();
  return text;
}

Result Case::blank_result() const {
  Result result = named_result(*this);
  result.id = id_of(result);
  result.count = count;
  if (traits().rooted != Rooted::kNo) result.root = root;
  result.scenario = terms.scenario;
  result.axes = terms.axes;
  result.tolerance = terms.tolerance;
  result.limits = terms.limits;
  if (form) result.output_shape = form->output_shape(traits(), partition->largest);
  if (reshard) result.output_shape = reshard->shard_shape(reshard->to());
  if (reshard) result.route = reshard->route();
  return result;
}

}  // namespace collbench
