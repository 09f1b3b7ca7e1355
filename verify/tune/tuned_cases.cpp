#include "verify/tune/tuned_cases.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>

#include "base/errors.h"
#include "verify/plan/sweep.h"

namespace collbench {
namespace {

constexpr std::size_t kMostTunedSizes = 1000;

Case with_spec(Case item, const CollectiveSpec& spec) {
  item.work = spec;
  item.bytes = spec.bytes_for(item.partition->largest);
  return item;
}

std::string why_not_tunable(const Case& item, std::span<const Algorithm> algorithms) {
  const CollectiveSpec& spec = *item.collective();
  if (!item.terms.skip_reason.empty()) return item.terms.skip_reason;
  if (item.partition->largest < 2) return "a group of one rank uses no algorithm";
  if (!std::holds_alternative<FlatBuffer>(spec.operands))
    return "coalesced calls and calls on shaped tensors are left as they are";
  if (std::ranges::count(algorithms, spec.collective, &Algorithm::collective) == 0)
    return "none of the algorithms on trial can be set for it";
  return "";
}

SizeKey size_key_of(const Case& item) {
  return {item.collective()->collective, item.partition->largest, item.bytes};
}

}  // namespace

TunedCases::TunedCases(std::span<const Case> planned, std::span<const Algorithm> algorithms) {
  for (const Case& item : planned) {
    if (std::holds_alternative<CollectiveSpec>(item.work) &&
        why_not_tunable(item, algorithms).empty())
      cases_[size_key_of(item)].push_back(item);
  }
}

std::vector<SizeKey> TunedCases::sizes(bool is_workload) const {
  if (cases_.empty()) {
    throw UsageError(
        "nothing can be tuned: that needs groups of 2 ranks or more, and a collective that has an "
        "algorithm which the library's settings can name");
  }
  if (cases_.size() > kMostTunedSizes && !is_workload)
    throw UsageError("tune takes at most {} sizes, over all collectives", kMostTunedSizes);
  // A small call costs about as much as moving this many bytes.
  constexpr double kLatencyBytes = 64 << 10;
  std::vector<std::pair<double, SizeKey>> costs;
  for (const auto& [size, cases] : cases_) {
    double& cost = costs.emplace_back(0, size).first;
    for (const Case& item : cases) cost += weight_of(item) * (size.bytes + kLatencyBytes);
  }
  std::sort(costs.begin(), costs.end(), std::greater{});
  std::vector<SizeKey> keys(std::min(costs.size(), kMostTunedSizes));
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = costs[i].second;
  return keys;
}

std::vector<Case> TunedCases::at(const SizeKey& size) const {
  const auto& [below, planned] = *std::prev(cases_.upper_bound(size));
  if (below == size) return planned;
  std::vector<Case> cases;
  for (const Case& item : planned) {
    CollectiveSpec spec = *item.collective();
    spec.count = count_for(spec, size.ranks, size.bytes, false);
    cases.push_back(with_spec(item, spec));
  }
  return cases;
}

std::vector<Case> TunedCases::audits_at(const SizeKey& size) const {
  const Case item = at(size).front();
  const CollectiveSpec own = *item.collective();
  if (!own.traits().has_data()) return {};
  std::vector<Case> cases;
  const auto add = [&](DataType dtype, bool is_odd, bool in_place, int root) {
    CollectiveSpec spec = own;
    spec.matrix = nullptr;
    spec.dtype = dtype;
    spec.in_place = in_place;
    spec.root = own.traits().rooted == Rooted::kNo ? 0 : root;
    spec.count = std::max<std::size_t>(count_for(spec, size.ranks, size.bytes, false), 1);
    if (is_odd) spec.count |= 1U;
    cases.push_back(with_spec(item, spec));
  };
  const int last = item.partition->smallest - 1;
  add(own.dtype, true, own.in_place, last);
  add(own.dtype, false, !own.in_place, own.root);
  add(DataType::kFloat64, true, true, last);
  add(DataType::kBFloat16, true, false, own.root);
  add(DataType::kInt8, true, false, own.root);
  return cases;
}

std::uint64_t TunedCases::largest_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& entry : cases_) bytes = std::max(bytes, entry.first.bytes);
  return bytes;
}

Words not_searched_notes(std::span<const Case> planned, std::span<const Algorithm> algorithms,
                         const std::function<std::string(const SizeKey&)>& why_not_searched) {
  std::map<std::pair<Collective, std::string>, std::set<std::uint64_t>> sizes;
  for (const Case& item : planned) {
    if (item.collective() == nullptr) continue;
    const SizeKey size = size_key_of(item);
    std::string why = why_not_tunable(item, algorithms);
    if (why.empty()) why = why_not_searched(size);
    if (!why.empty()) sizes[{size.collective, why}].insert(size.bytes);
  }
  Words notes;
  for (const auto& [cause, all_bytes] : sizes) {
    Words texts;
    std::ranges::transform(all_bytes, std::back_inserter(texts), size_text);
    notes.push_back(fmt::format("{} was not searched at {}: {}", name_of(cause.first),
                                listed(texts), cause.second));
  }
  return notes;
}

double weight_of(const Case& item) {
  return item.terms.origin ? static_cast<double>(item.terms.origin->weight) : 1;
}

}  // namespace collbench
