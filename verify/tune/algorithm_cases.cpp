#include "verify/tune/algorithm_cases.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.h"
#include "base/quantities.h"
#include "verify/plan/demands.h"

namespace collbench {
namespace {

bool means_default(const std::string& word) { return same_name(word, "default"); }
bool means_every_algorithm(const std::string& word) { return same_name(word, "all"); }

std::string known_algorithms_text(std::span<const Algorithm> known, std::span<const Case> cases) {
  std::map<Collective, Words> names;
  for (const Case& item : cases) {
    if (const CollectiveSpec* spec = item.collective()) names.try_emplace(spec->collective);
  }
  for (const auto& [collective, name] : known) {
    if (names.contains(collective)) names[collective].push_back(name);
  }
  std::string text;
  for (const auto& [collective, own] : names) {
    text += fmt::format("; {} has {}", name_of(collective),
                        own.empty() ? "none" : fmt::format("{}", fmt::join(own, ", ")));
  }
  return text;
}

/// Neighbours that can run one after another on the same communicator.
bool share_algorithms(const Case& a, const Case& b) {
  return a.terms.scenario == b.terms.scenario && a.collective() != nullptr &&
         b.collective() != nullptr && a.collective()->collective == b.collective()->collective;
}

std::vector<Case> for_each_algorithm(std::span<const Case> cases, const Words& asked,
                                     std::span<const Algorithm> known) {
  const Words names = resolve_algorithms(asked, known, cases);
  const bool wants_all = std::ranges::any_of(asked, means_every_algorithm);
  AlgorithmForcer forcer;
  std::vector<Case> product;
  for (auto first = cases.begin(); first != cases.end();) {
    const auto end = std::find_if_not(
        first + 1, cases.end(), [&](const Case& item) { return share_algorithms(*first, item); });
    const CollectiveSpec* const spec = first->collective();
    for (const std::string& name : spec != nullptr ? names : Words{""}) {
      const bool applies =
          name.empty() || std::ranges::count(known, Algorithm{spec->collective, name}) > 0;
      if (!applies && wants_all) continue;
      for (const Case& item : std::span(first, end)) {
        std::string& reason = product.emplace_back(forcer.forced(item, name)).terms.skip_reason;
        if (!applies)
          reason = fmt::format("{} has no algorithm {}", name_of(spec->collective), name);
      }
      if (product.size() > kMostCases)
        throw UsageError("with --algorithms there are more than {} cases", kMostCases);
    }
    first = end;
  }
  return product;
}

}  // namespace

Case AlgorithmForcer::forced(Case item, const std::string& name) {
  if (name.empty()) return item;
  const Algorithm algorithm{item.collective()->collective, name};
  auto& partition =
      partitions_[{item.partition, fmt::format("{}/{}", name_of(algorithm.collective), name)}];
  if (!partition) {
    Partition copy = *item.partition;
    copy.algorithm = algorithm;
    partition = std::make_shared<Partition>(std::move(copy));
  }
  item.partition = partition;
  return item;
}

Words resolve_algorithms(const Words& asked, std::span<const Algorithm> known,
                         std::span<const Case> cases) {
  Words names;
  const auto add = [&](const std::string& name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  };
  for (const std::string& word : asked) {
    const bool is_all = means_every_algorithm(word);
    bool is_known = is_all || means_default(word);
    if (is_known) add("");
    for (const Algorithm& algorithm : known) {
      if (!is_all && !same_name(word, algorithm.name)) continue;
      add(algorithm.name);
      is_known = true;
    }
    if (!is_known)
      throw UsageError("unknown algorithm {}{}", quote(word), known_algorithms_text(known, cases));
  }
  return names;
}

JobKind with_algorithms(JobKind kind, const Words& asked, LaunchOptions& launch) {
  if (asked.empty()) return kind;
  launch.forces_algorithms = true;
  if (!std::ranges::all_of(asked, means_default)) kind.demands.insert(kAlgorithmsDemand);
  kind.plan = [asked, plan = kind.plan](const World& world) {
    const Launch& run = world.launch;
    return for_each_algorithm(plan(world), asked,
                              run.transport->algorithms->list(run.transport_options));
  };
  return kind;
}

}  // namespace collbench
