#include "verify/plan/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "base/errors.h"
#include "base/quantities.h"
#include "base/text.h"
#include "verify/plan/backward.h"

namespace collbench {
namespace {

/// Each with the mesh axes that it spans, if any.
using Partitions = std::vector<std::pair<std::shared_ptr<const Partition>, std::string>>;

void refuse_beyond_limit(std::size_t cases) {
  if (cases > kMostCases)
    throw UsageError("the options multiply into more than {} cases", kMostCases);
}

void require_fit(const Mesh& mesh, int ranks) {
  if (mesh.ranks() == ranks) return;
  throw UsageError("--mesh has {}, but the run has {}", counted(mesh.ranks(), "rank"), ranks);
}

Partitions partitions_of(const Sweep& sweep, std::span<const std::string> hosts,
                         std::span<const int> racks) {
  const int ranks = static_cast<int>(hosts.size());
  if (sweep.mesh) require_fit(*sweep.mesh, ranks);
  Partitions partitions;
  const auto add = [&](Grouping grouping, const std::string& axes = "") {
    partitions.emplace_back(std::make_shared<Partition>(std::move(grouping), ranks), axes);
  };
  for (const std::string& text : sweep.groups) add(parse_groups(text, hosts, racks));
  if (sweep.mesh) {
    for (const std::string& axes : sweep.axes) add(sweep.mesh->groups_along(axes), axes);
  }
  if (partitions.empty()) add(whole_world(ranks));
  return partitions;
}

std::vector<int> roots_in(const Sweep& sweep, int members) {
  for (const int root : sweep.roots) {
    if (root < members) continue;
    throw UsageError("--root: position {} is out of range in a group of {}", root, members);
  }
  if (!sweep.roots.empty()) return sweep.roots;
  std::vector<int> all(members);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

CollectiveSpec& spec_of(Case& item) { return std::get<CollectiveSpec>(item.work); }

/// Replaces each case by one for each of `values`, which `set` gives to it.
template <typename Value>
void multiply(std::vector<Case>& cases, const std::vector<Value>& values, auto set) {
  refuse_beyond_limit(cases.size() * values.size());
  std::vector<Case> product;
  for (const Case& item : cases) {
    for (const Value& value : values) set(product.emplace_back(item), value);
  }
  cases = std::move(product);
}

template <typename Value>
auto setter(Value CollectiveSpec::*field) {
  return [field](Case& item, const Value& value) { spec_of(item).*field = value; };
}

/// Every combination but the size.
std::vector<Case> variants_of(const Case& base, const Sweep& sweep) {
  using Spec = CollectiveSpec;
  std::vector<Case> cases = {base};
  const Traits& traits = base.collective()->traits();

  if (traits.rooted != Rooted::kNo)
    multiply(cases, roots_in(sweep, base.partition->smallest), setter(&Spec::root));
  if (base.collective()->collective == Collective::kPermute) {
    for (const Pairing& pairing : sweep.pairings) pairing.pairs_for(base.partition->smallest);
    multiply(cases, sweep.pairings, setter(&Spec::pairing));
  }
  if (base.collective()->collective == Collective::kAllToAllV && !sweep.matrices.empty()) {
    for (const auto& matrix : sweep.matrices) {
      if (matrix->members() == base.partition->largest) continue;
      throw UsageError("--matrix has {}, but a group has {}", counted(matrix->members(), "row"),
                       counted(base.partition->largest, "member"));
    }
    multiply(cases, sweep.matrices, setter(&Spec::matrix));
  } else if (traits.ragged) {
    multiply(cases, sweep.skews, setter(&Spec::skew));
  }
  if (traits.has_data()) {
    multiply(cases, std::vector{sweep.onto_zeros}, setter(&Spec::onto_zeros));
    multiply(cases, sweep.offsets, setter(&Spec::offset));
    multiply(cases, sweep.data, setter(&Spec::data));
    multiply(cases, sweep.in_flight, [](Case& item, int calls) { item.in_flight = calls; });
    multiply(cases, sweep.dtypes, setter(&Spec::dtype));
  }
  multiply(cases, sweep.aggregates, [](Case& item, int calls) { item.aggregate = calls; });
  multiply(cases, sweep.graphs, [](Case& item, bool graph) { item.graph = graph; });
  if (traits.reduces) {
    std::vector<Case> scaled = cases;
    multiply(scaled, std::vector(sweep.premul_sum ? 1 : 0, true), setter(&Spec::premultiplies));
    multiply(cases, sweep.ops, setter(&Spec::op));
    cases.insert(cases.end(), scaled.begin(), scaled.end());
  }
  if (traits.has_data()) multiply(cases, sweep.in_place, setter(&Spec::in_place));
  return cases;
}

std::size_t dimension_in(const Shape& shape, int dim, std::string_view option) {
  const auto rank = std::ssize(shape);
  if (dim >= -rank && dim < rank) return (dim + rank) % rank;
  throw UsageError("{}: {} has no dimension {}", option, shape_text(shape), dim);
}

void set_shape(Case& item, const Shape& shape, int dim, int concat_dim) {
  CollectiveSpec& spec = spec_of(item);
  const int members = item.partition->largest;
  const bool splits = spec.traits().input == Extent::kBlockPerMember;
  const std::size_t first = dimension_in(shape, dim, "--dim");
  const std::size_t second = dimension_in(shape, concat_dim, "--concat-dim");
  spec.operands = TensorForm{shape, first, splits ? second : first};
  spec.count = elements_before(shape);
  if (spec.traits().ragged) {
    item.terms.skip_reason = fmt::format("--shape does not apply to {}", name_of(spec.collective));
  } else if (splits && shape[first] % members != 0) {
    item.terms.skip_reason = fmt::format("dimension {} of {} does not divide among {} members",
                                         first, shape_text(shape), members);
  } else if (splits) {
    spec.count /= members;
  }
}

void set_tensors(Case& item, const TensorList& list) {
  CollectiveSpec& spec = spec_of(item);
  spec.operands = list;
  for (const Tensor& tensor : list.tensors) spec.count += tensor.count;
  if (spec.traits().ragged || spec.traits().input == Extent::kBlockPerMember)
    item.terms.skip_reason =
        fmt::format("--tensors does not apply to {}", name_of(spec.collective));
}

/// The variant at each size, shape or list of tensors.
std::vector<Case> sized(const Case& variant, const Sweep& sweep) {
  const CollectiveSpec& spec = *variant.collective();
  if (!spec.traits().has_data()) return {variant};
  const int members = variant.partition->largest;
  std::vector<Case> cases;
  for (const std::uint64_t size : sweep.sizes) {
    CollectiveSpec own = spec;
    if (spec.matrix && !sweep.has_default_sizes) {
      own.matrix = std::make_shared<SendMatrix>(
          spec.matrix->scaled_to(sweep.sizes_are_counts ? size : size / size_of(spec.dtype)));
    }
    own.count = own.matrix ? own.matrix->longest_block()
                           : count_for(spec, members, size, sweep.sizes_are_counts);
    if (own.count > 0) cases.emplace_back(variant).work = std::move(own);
  }
  for (const Shape& shape : sweep.shapes) {
    for (const int dim : sweep.dims) {
      for (const int concat_dim :
           sweep.concat_dims.empty() ? std::vector{dim} : sweep.concat_dims) {
        set_shape(cases.emplace_back(variant), shape, dim, concat_dim);
        refuse_beyond_limit(cases.size());
      }
    }
  }
  for (const auto& tensors : sweep.tensor_lists)
    set_tensors(cases.emplace_back(variant), {tensors, sweep.separate});
  for (Case& item : cases) item.bytes = spec_of(item).bytes_for(members);
  if (!cases.empty()) return cases;
  // What was asked for by name must not vanish from a run that passes.
  Case& none = cases.emplace_back(variant);
  none.bytes = std::ranges::max(sweep.sizes) * (sweep.sizes_are_counts ? size_of(spec.dtype) : 1);
  none.terms.skip_reason = "no size has a whole element for each member";
  return cases;
}

}  // namespace

std::size_t count_for(const CollectiveSpec& spec, int members, std::uint64_t size, bool is_count) {
  const Traits& traits = spec.traits();
  std::uint64_t count = is_count ? size : size / size_of(spec.dtype);
  if (traits.blocked() && !(is_count && traits.input == Extent::kOneBlock))
    count = traits.ragged ? longest_skewed_block(count, members, spec.skew) : count / members;
  if (is_count && count > 4 * kLargestSize / (traits.blocked() ? members : 1))
    throw UsageError("--counts: {} elements are more than any machine holds", size);
  return count;
}

std::string why_impossible(const Case& item) {
  const CollectiveSpec& spec = *item.collective();
  const Traits& traits = spec.traits();
  const int members = item.partition->largest;
  const bool is_in_order = item.in_flight == 0 && item.aggregate == 1;
  if (!traits.has_data() && (!is_in_order || item.graph))
    return "a barrier is checked call by call, so it is not aggregated or captured";
  if (traits.blocked() && item.partition->smallest != members)
    return fmt::format("{} needs groups of equal size", name_of(spec.collective));
  if (spec.matrix && spec.in_place) return "a matrix needs separate buffers";
  const auto* form = std::get_if<TensorForm>(&spec.operands);
  const bool packs = form != nullptr && (form->split_rows(traits, members) > 1 ||
                                         form->join_rows(traits, members) > 1);
  if (packs && spec.in_place)
    return "an inner dimension is checked in another buffer, so not in place";
  if (item.in_flight > 0 && item.aggregate > 1) return "calls are either in flight or aggregated";
  if (packs && !is_in_order)
    return "an inner dimension is packed around each call, so not in flight";
  return {};
}

std::vector<Case> expand(const Sweep& sweep, std::span<const std::string> hosts,
                         std::span<const int> racks) {
  std::vector<Case> cases;
  std::unordered_set<std::string> ids;
  const auto add = [&](const Case& item) {
    if (ids.insert(item.id()).second) cases.push_back(item);
    refuse_beyond_limit(cases.size());
  };
  const Partitions partitions = partitions_of(sweep, hosts, racks);
  for (const Collective collective : sweep.collectives) {
    const bool has_data = traits_of(collective).has_data();
    for (const auto& [partition, axes] : partitions) {
      const std::vector<Case> variants = variants_of(
          {.work = CollectiveSpec{collective}, .partition = partition, .terms = {.axes = axes}},
          sweep);
      if (has_data) refuse_beyond_limit(variants.size() * sweep.sizes.size());
      for (const Case& variant : variants) {
        for (Case& item : sized(variant, sweep)) {
          if (item.terms.skip_reason.empty()) item.terms.skip_reason = why_impossible(item);
          add(item);
          if (sweep.backward && has_data && item.terms.skip_reason.empty()) add(backward_of(item));
        }
      }
    }
  }
  return cases;
}

std::vector<Case> expand(const std::shared_ptr<const Reshard>& reshard,
                         std::span<const DataType> dtypes, int ranks) {
  require_fit(reshard->mesh(), ranks);
  const auto world = std::make_shared<Partition>(whole_world(ranks), ranks);
  std::vector<Case> cases;
  std::unordered_set<DataType> seen;
  for (const DataType dtype : dtypes) {
    if (!seen.insert(dtype).second) continue;
    cases.push_back({.work = ReshardSpec{reshard, dtype},
                     .partition = world,
                     .bytes = reshard->largest_shard() * size_of(dtype)});
  }
  return cases;
}

void require_runnable(std::span<const Case> cases) {
  const auto runs = [](const Case& item) { return item.terms.skip_reason.empty(); };
  if (std::ranges::none_of(cases, runs))
    throw UsageError("no case can run: " + cases.front().terms.skip_reason);
}

}  // namespace collbench
