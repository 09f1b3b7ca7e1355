#include "transports/groups/topology.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <span>
#include <utility>

#include "base/errors.h"
#include "base/hash.h"
#include "base/text.h"
#include "transports/groups/host_list.h"

namespace collbench {

std::string in_lower_case(std::string_view name) {
  std::string lower(name);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

int Topology::number_of(std::string_view name) {
  if (name.size() > kLongestHostName)
    throw UsageError("the name {} has over {} characters", quote(name), kLongestHostName);
  const auto [entry, is_new] = numbers_.try_emplace(in_lower_case(name), switches_.size());
  if (is_new) switches_.push_back({std::string(name)});
  return entry->second;
}

void Topology::count_link() {
  if (++links_ > kMostTopologyLinks)
    throw UsageError("the topology is over the limit of {} links", kMostTopologyLinks);
}

void Topology::add_host(std::string_view host, std::string_view leaf) {
  count_link();
  if (first_host_.empty()) first_host_ = host;
  leaves_[in_lower_case(host)].insert(number_of(leaf));
}

void Topology::add_uplink(std::string_view child, std::string_view parent,
                          const std::string& place) {
  const int above = number_of(parent);
  const int below = number_of(child);
  if (switches_[below].parents.try_emplace(above, place).second) count_link();
}

void Topology::validate() const {
  constexpr int kUnseen = 0;
  constexpr int kOnPath = -1;
  // Otherwise the most tiers from this switch up. A chain may be too long for recursion.
  std::vector<int> tiers(switches_.size(), kUnseen);
  std::vector<std::pair<int, decltype(Switch::parents)::const_iterator>> path;
  const auto enter = [&](int number) {
    tiers[number] = kOnPath;
    path.emplace_back(number, switches_[number].parents.begin());
  };
  const auto leave = [&](int number) {
    tiers[number] = 1;
    for (const auto& [parent, place] : switches_[number].parents) {
      tiers[number] = std::max(tiers[number], tiers[parent] + 1);
      if (tiers[number] > kMostSwitchTiers)
        throw UsageError("{}: the switches are over the limit of {} tiers", place,
                         kMostSwitchTiers);
    }
    path.pop_back();
  };
  for (int start = 0; start < std::ssize(switches_); ++start) {
    if (tiers[start] == kUnseen) enter(start);
    while (!path.empty()) {
      auto& [number, next] = path.back();
      if (next == switches_[number].parents.end()) {
        leave(number);
        continue;
      }
      const auto& [parent, place] = *next++;
      if (tiers[parent] == kOnPath) {
        Words cycle;
        for (const auto& step : path) {
          if (step.first == parent || !cycle.empty()) cycle.push_back(switches_[step.first].name);
        }
        throw UsageError("{}: a cycle of switches puts {} under itself: {}", place, cycle.front(),
                         listed(cycle));
      }
      if (tiers[parent] == kUnseen) enter(parent);
    }
  }
}

std::string Topology::switch_with_several_parents() const {
  const auto found =
      std::ranges::find_if(switches_, [](const Switch& each) { return each.parents.size() > 1; });
  return found == switches_.end() ? "" : found->name;
}

std::string Topology::joint_name(const Numbers& numbers) const {
  constexpr std::size_t kMostSpelled = 4;
  Words names;
  for (const int number : numbers) names.push_back(switches_[number].name);
  std::ranges::sort(names);
  std::string whole = fmt::format("{}", fmt::join(names, "+"));
  if (names.size() <= kMostSpelled) return whole;
  return fmt::format("{}+{}-more-{:04x}", names.front(), names.size() - 1, derive(0, whole) >> 48);
}

Fabric Topology::fabric_of(const std::map<std::string, std::string>& names) const {
  // What is above a set of switches depends on that set alone, which is what makes a forest.
  std::map<Numbers, Words> paths = {{{}, {}}};
  std::set<std::string> taken;
  const std::function<const Words&(const Numbers&)> path_from =
      [&](const Numbers& tier) -> const Words& {
    if (const auto known = paths.find(tier); known != paths.end()) return known->second;
    Numbers parents;
    for (const int number : tier) {
      for (const auto& link : switches_[number].parents) parents.insert(link.first);
    }
    Words path = path_from(parents);
    std::string name = joint_name(tier);
    while (!taken.insert(name).second) name += '+';
    path.insert(path.begin(), std::move(name));
    return paths[tier] = std::move(path);
  };
  Fabric fabric;
  for (const auto& [host, name] : names)
    fabric.switches[host] = path_from(leaves_.at(in_lower_case(name)));
  return fabric;
}

}  // namespace collbench
