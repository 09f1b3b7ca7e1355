#include "verify/plan/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "kernels/base/errors.h"
#include "kernels/base/text.h"
#include "verify/plan/sizes.h"

namespace collbench {
namespace {

using Partitions = std::vector<std::shared_ptr<const Partition>>;

void refuse_beyond_limit(std::size_t cases) {
  if (cases > kMostCases) {
    throw UsageError(fmt::format("the options multiply into more than {} cases", kMostCases));
  }
}

Partitions partitions_of(const Sweep& sweep, std::span<const std::string> hosts) {
  const int ranks = static_cast<int>(hosts.size());
  if (sweep.mesh && sweep.mesh->ranks() != ranks) {
    throw UsageError(fmt::format("--mesh has {}, but the run has {}",
                                 counted(sweep.mesh->ranks(), "rank"), ranks));
  }
  Partitions partitions;
  const auto add = [&](Grouping grouping) {
    partitions.push_back(std::make_shared<Partition>(std::move(grouping), ranks));
  };
  for (const std::string& text : sweep.groups) add(parse_groups(text, hosts));
  if (sweep.mesh) {
    for (const std::string& axes : sweep.axes) add(sweep.mesh->groups_along(axes));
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
  if (!traits.has_data()) return cases;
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
  multiply(cases, &Case::dtype, sweep.dtypes);
  if (traits.reduces) multiply(cases, &Case::op, sweep.ops);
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
  item.bytes = item.call_for(members).total() * size_of(item.dtype);
}

}  // namespace

std::string why_impossible(const Case& item) {
  if (item.traits().blocked() && item.partition->smallest != item.partition->largest) {
    return fmt::format("{} needs groups of equal size", name_of(item.collective));
  }
  return {};
}

std::vector<Case> expand(const Sweep& sweep, std::span<const std::string> hosts) {
  std::vector<Case> cases;
  std::unordered_set<std::string> ids;
  const auto add = [&](const Case& item) {
    if (ids.insert(item.id()).second) cases.push_back(item);
    refuse_beyond_limit(cases.size());
  };
  const Partitions partitions = partitions_of(sweep, hosts);
  for (const Collective collective : sweep.collectives) {
    for (const auto& partition : partitions) {
      std::vector<Case> variants = variants_of({collective, partition}, sweep);
      if (!traits_of(collective).has_data()) {
        add(variants.front());
        continue;
      }
      refuse_beyond_limit(variants.size() * sweep.sizes.size());
      for (Case& item : variants) {
        for (const std::uint64_t size : sweep.sizes) {
          set_size(item, size, sweep.sizes_are_counts);
          if (item.count > 0) add(item);
        }
      }
    }
  }
  if (cases.empty()) {
    throw UsageError(fmt::format("{} leaves no case with a whole element for each member",
                                 sweep.sizes_are_counts ? "--counts" : "--sizes"));
  }
  if (std::ranges::none_of(cases, &std::string::empty, why_impossible)) {
    throw UsageError("--groups: " + why_impossible(cases.front()));
  }
  return cases;
}

}  // namespace collbench
