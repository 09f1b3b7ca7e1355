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
  if (cases > kMostCases) {
    throw UsageError(fmt::format("the options multiply into more than {} cases", kMostCases));
  }
}

void require_fit(const Mesh& mesh, int ranks) {
  if (mesh.ranks() == ranks) return;
  throw UsageError(
      fmt::format("--mesh has {}, but the run has {}", counted(mesh.ranks(), "rank"), ranks));
}

Partitions partitions_of(const Sweep& sweep, std::span<const std::string> hosts) {
  const int ranks = static_cast<int>(hosts.size());
  if (sweep.mesh) require_fit(*sweep.mesh, ranks);
  Partitions partitions;
  const auto add = [&](Grouping grouping, const std::string& axes = "") {
    partitions.emplace_back(std::make_shared<Partition>(std::move(grouping), ranks), axes);
  };
  for (const std::string& text : sweep.groups) add(parse_groups(text, hosts));
  if (sweep.mesh) {
    for (const std::string& axes : sweep.axes) add(sweep.mesh->groups_along(axes), axes);
  }
  if (partitions.empty()) add(whole_world(ranks));
  return partitions;
}

std::vector<int> roots_in(const Sweep& sweep, int members) {
  for (const int root : sweep.roots) {
    if (root < members) continue;
    throw UsageError(
        fmt::format("--root: position {} is out of range in a group of {}", root, members));
  }
  if (!sweep.roots.empty()) return sweep.roots;
  std::vector<int> all(members);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// Replaces each case by one for each of `values`.
template <typename Field>
void multiply(std::vector<Case>& cases, Field Case::*field, const std::vector<Field>& values) {
  refuse_beyond_limit(cases.size() * values.size());
  std::vector<Case> product;
  for (const Case& item : cases) {
    for (const Field& value : values) product.emplace_back(item).*field = value;
  }
  cases = std::move(product);
}

/// Every combination but the size.
std::vector<Case> variants_of(const Case& base, const Sweep& sweep) {
  std::vector<Case> cases = {base};
  const Traits& traits = base.traits();

  if (traits.rooted != Rooted::kNo) {
    multiply(cases, &Case::root, roots_in(sweep, base.partition->smallest));
  }
  if (base.collective == Collective::kPermute) {
    for (const Pairing& pairing : sweep.pairings) pairing.pairs_for(base.partition->smallest);
    multiply(cases, &Case::pairing, sweep.pairings);
  }
  if (traits.ragged) multiply(cases, &Case::skew, sweep.skews);
  multiply(cases, &Case::offset, sweep.offsets);
  multiply(cases, &Case::data, sweep.data);
  multiply(cases, &Case::in_flight, sweep.in_flight);
  multiply(cases, &Case::dtype, sweep.dtypes);
  multiply(cases, &Case::aggregate, sweep.aggregates);
  multiply(cases, &Case::graph, sweep.graphs);
  if (traits.reduces) {
    std::vector<Case> scaled = cases;
    multiply(scaled, &Case::premultiplies, std::vector(sweep.premul_sum ? 1 : 0, true));
    multiply(cases, &Case::op, sweep.ops);
    cases.insert(cases.end(), scaled.begin(), scaled.end());
  }
  multiply(cases, &Case::in_place, sweep.in_place);
  return cases;
}

/// Rounds down to whole elements for each member.
void set_size(Case& item, std::uint64_t size, bool is_count) {
  const Traits& traits = item.traits();
  const int members = item.partition->largest;
  const std::uint64_t elements = is_count ? size : size / size_of(item.dtype);
  if (!traits.blocked() || (is_count && traits.input == Extent::kOneBlock)) {
    item.count = elements;
  } else {
    item.count =
        traits.ragged ? longest_skewed_block(elements, members, item.skew) : elements / members;
  }
  if (is_count && item.count > 4 * kLargestSize / (traits.blocked() ? members : 1)) {
    throw UsageError(fmt::format("--counts: {} elements are more than any machine holds", size));
  }
  item.measure();
}

std::size_t dimension_in(const Shape& shape, int dim, std::string_view option) {
  const auto rank = std::ssize(shape);
  if (dim >= -rank && dim < rank) return (dim + rank) % rank;
  throw UsageError(fmt::format("{}: {} has no dimension {}", option, shape_text(shape), dim));
}

void set_shape(Case& item, const Shape& shape, int dim, int concat_dim) {
  const Traits& traits = item.traits();
  const int members = item.partition->largest;
  const bool splits = traits.input == Extent::kBlockPerMember;
  const std::size_t first = dimension_in(shape, dim, "--dim");
  const std::size_t second = dimension_in(shape, concat_dim, "--concat-dim");
  item.form = {shape, first, splits ? second : first};
  item.count = elements_before(shape);
  if (traits.ragged) {
    item.terms.skip_reason = fmt::format("--shape does not apply to {}", item.name());
  } else if (splits && shape[first] % members != 0) {
    item.terms.skip_reason = fmt::format("dimension {} of {} does not divide among {} members",
                                         first, shape_text(shape), members);
  } else if (splits) {
    item.count /= members;
  }
  item.measure();
}

void set_tensors(Case& item, const std::vector<Tensor>& tensors, bool separate) {
  item.tensors = tensors;
  item.separate = separate;
  for (const Tensor& tensor : tensors) item.count += tensor.count;
  if (item.traits().ragged || item.traits().input == Extent::kBlockPerMember) {
    item.terms.skip_reason = fmt::format("--tensors does not apply to {}", item.name());
  }
  item.measure();
}

/// The variant at each size, shape or list of tensors.
std::vector<Case> sized(const Case& variant, const Sweep& sweep) {
  std::vector<Case> cases;
  for (const std::uint64_t size : sweep.sizes) {
    set_size(cases.emplace_back(variant), size, sweep.sizes_are_counts);
    if (cases.back().count == 0) cases.pop_back();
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
    set_tensors(cases.emplace_back(variant), tensors, sweep.separate);
  if (!cases.empty()) return cases;
  // What was asked for by name must not vanish from a run that passes.
  Case& none = cases.emplace_back(variant);
  none.bytes = std::ranges::max(sweep.sizes) * (sweep.sizes_are_counts ? size_of(none.dtype) : 1);
  none.terms.skip_reason = "no size has a whole element for each member";
  return cases;
}

std::string why_impossible(const Case& item) {
  const Partition& partition = *item.partition;
  if (item.traits().blocked() && partition.smallest != partition.largest) {
    return fmt::format("{} needs groups of equal size", item.name());
  }
  const bool packs =
      item.form && item.steps_for(item.calls_for(partition.largest).front()).size() > 1;
  if (packs && item.in_place)
    return "an inner dimension is packed into another buffer, so not in place";
  if (item.in_flight > 0 && item.aggregate > 1) return "calls are either in flight or aggregated";
  if (packs && (item.in_flight > 0 || item.aggregate > 1))
    return "an inner dimension is packed around each call, so not in flight";
  return {};
}

}  // namespace

std::vector<Case> expand(const Sweep& sweep, std::span<const std::string> hosts) {
  std::vector<Case> cases;
  std::unordered_set<std::string> ids;
  const auto add = [&](const Case& item) {
    if (ids.insert(item.id()).second) cases.push_back(item);
    refuse_beyond_limit(cases.size());
  };
  const Partitions partitions = partitions_of(sweep, hosts);
  for (const Collective collective : sweep.collectives) {
    for (const auto& [partition, axes] : partitions) {
      Case base{.collective = collective, .partition = partition};
      base.terms.axes = axes;
      if (!traits_of(collective).has_data()) {
        for (const int aggregate : sweep.aggregates) {
          for (const bool graph : sweep.graphs) {
            Case item = base;
            item.aggregate = aggregate;
            item.graph = graph;
            if (aggregate > 1 || graph)
              item.terms.skip_reason =
                  "a barrier is checked call by call, so it is not aggregated or captured";
            add(item);
          }
        }
        continue;
      }
      base.onto_zeros = sweep.onto_zeros;
      const std::vector<Case> variants = variants_of(base, sweep);
      refuse_beyond_limit(variants.size() * sweep.sizes.size());
      for (const Case& variant : variants) {
        for (Case& item : sized(variant, sweep)) {
          if (item.terms.skip_reason.empty()) item.terms.skip_reason = why_impossible(item);
          add(item);
          if (sweep.backward && item.terms.skip_reason.empty()) add(backward_of(item));
        }
      }
    }
  }
  return cases;
}

std::vector<Case> expand(const std::shared_ptr<const Reshard>& reshard,
                         std::span<const DataType> dtypes, int ranks) {
  require_fit(reshard->mesh(), ranks);
  Case item;
  item.collective = Collective::kPermute;
  item.partition = std::make_shared<Partition>(whole_world(ranks), ranks);
  item.count = std::max(elements_before(reshard->shard_shape(reshard->from())),
                        elements_before(reshard->shard_shape(reshard->to())));
  item.reshard = reshard;
  std::vector<Case> cases;
  for (const DataType dtype : dtypes) {
    item.dtype = dtype;
    item.measure();
    if (std::ranges::count(cases, dtype, &Case::dtype) == 0) cases.push_back(item);
  }
  return cases;
}

void require_runnable(std::span<const Case> cases) {
  const auto runs = [](const Case& item) { return item.terms.skip_reason.empty(); };
  if (std::ranges::none_of(cases, runs))
    throw UsageError("no case can run: " + cases.front().terms.skip_reason);
}

}  // namespace collbench
