#include "verify/health/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

namespace collbench {
namespace {

/// The items' numbers by name, in the order of the names' first use.
template <typename Items, typename Name>
Grouping grouped_by(const Items& items, Name name) {
  std::map<std::string, std::size_t> places;
  Grouping groups;
  for (int item = 0; item < std::ssize(items); ++item) {
    const std::size_t place =
        places.try_emplace(std::invoke(name, items[item]), groups.size()).first->second;
    if (place == groups.size()) groups.emplace_back();
    groups[place].push_back(item);
  }
  return groups;
}

/// The first of each group, then the second of each, and so on.
Grouping transposed(const Grouping& groups) {
  Grouping rows;
  for (const Group& group : groups) {
    rows.resize(std::max(rows.size(), group.size()));
    for (std::size_t row = 0; row < group.size(); ++row) rows[row].push_back(group[row]);
  }
  return rows;
}

std::vector<int> numbers_of(const Grouping& groups, std::size_t items) {
  std::vector<int> numbers(items);
  for (int group = 0; group < std::ssize(groups); ++group) {
    for (const int item : groups[group]) numbers[item] = group;
  }
  return numbers;
}

/// Units that are alone under their switches make a ring together.
UnitClass class_of(std::vector<Unit> units, PairLayout::Across across) {
  const Grouping domains = grouped_by(units, &Unit::domain);
  const Grouping siblings =
      across == PairLayout::Across::kNever ? domains : grouped_by(units, &Unit::above);
  PairLayout layout{
      {{}}, numbers_of(siblings, units.size()), numbers_of(domains, units.size()), across};
  for (const Group& ring : siblings) {
    if (ring.size() == 1) layout.rings.front().push_back(ring.front());
    if (ring.size() > 1) layout.rings.push_back(ring);
    if (across == PairLayout::Across::kNever || !units[ring.front()].above.empty()) continue;
    for (const int unit : ring) layout.switches[unit] = -1;
  }
  return {std::move(units), std::move(layout)};
}

void append_to(Group& ranks, const Group& more) {
  ranks.insert(ranks.end(), more.begin(), more.end());
}

/// Takes `count` hosts of the switch, spread over its racks. Returns the most from any one rack.
std::size_t give_lanes(Unit& unit, const SwitchHosts& from, std::size_t count) {
  std::size_t rows = 0;
  for (const Group& row :
       transposed(grouped_by(from.hosts, [](const Unit* host) { return host->above; }))) {
    rows += count > 0 ? 1 : 0;
    for (std::size_t i = 0; i < row.size() && count > 0; ++i, --count)
      append_to(unit.lanes, from.hosts[row[i]]->lanes);
  }
  return rows;
}

UnitClass switch_class(const std::vector<SwitchHosts>& switches, std::size_t hosts) {
  std::vector<Unit> units;
  std::vector<std::size_t> rack_loads;
  for (const SwitchHosts& each : switches) {
    if (each.hosts.size() >= hosts)
      rack_loads.push_back(give_lanes(units.emplace_back(each.own), each, hosts));
  }
  const bool crosses_domains = has_domains(units);
  UnitClass alike = class_of(
      std::move(units), crosses_domains ? PairLayout::Across::kAlways : PairLayout::Across::kAny);
  alike.hosts_in_unit = hosts;
  // Hosts that crowd into fewer racks may be held back by those racks' uplinks, through no fault.
  // Their switch gets no sibling, which spares it from blame.
  const std::size_t lightest = std::ranges::min(rack_loads);
  for (int unit = 0; unit < alike.layout.units(); ++unit) {
    if (5 * rack_loads[unit] > 6 * lightest)
      alike.layout.switches[unit] = alike.layout.units() + unit;
  }
  return alike;
}

void add_host(SwitchHosts& to, const Unit& host, bool is_sound) {
  append_to(to.own.ranks, host.ranks);
  if (!is_sound) return;
  if (to.hosts.empty()) to.own.domain = host.domain;
  to.hosts.push_back(&host);
}

}  // namespace

UnitClass rank_class(const Group& ranks, std::span<const std::string> hosts) {
  std::vector<Unit> units;
  for (const int rank : ranks)
    units.push_back({fmt::format("rank {} on {}", rank, hosts[rank]), {rank}, {rank}});
  return {std::move(units), PairLayout::flat(static_cast<int>(ranks.size()))};
}

std::vector<Unit> host_units(const Grouping& by_host, std::span<const std::string> hosts,
                             const Fabric& fabric, std::size_t from, std::size_t each) {
  std::vector<Unit> units;
  for (const Group& ranks : by_host) {
    const std::span own = std::span(ranks).subspan(std::min(from, ranks.size() - each), each);
    Unit& unit = units.emplace_back(Unit{hosts[ranks.front()], {own.begin(), own.end()}, ranks});
    const auto path = fabric.switches.find(unit.name);
    if (path != fabric.switches.end() && !path->second.empty()) unit.above = path->second.front();
    if (fabric.nvlink_domains.empty()) continue;
    // A host with one GPU outside its domain is as slow as one that has none in it.
    const std::string& domain = fabric.nvlink_domains[own.front()];
    const bool is_whole = !domain.empty() && std::ranges::all_of(own, [&](int rank) {
      return fabric.nvlink_domains[rank] == domain;
    });
    unit.domain = is_whole ? domain : "only " + unit.name;
  }
  return units;
}

UnitClass regrouped(UnitClass alike, const std::vector<int>& components) {
  if (alike.layout.across != PairLayout::Across::kAny) return alike;
  std::vector<Unit> units = alike.units;
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    if (units[unit].above.empty()) units[unit].above = fmt::format(" {}", components[unit]);
  }
  alike.layout = class_of(std::move(units), PairLayout::Across::kAny).layout;
  return alike;
}

bool has_domains(const std::vector<Unit>& hosts) {
  const std::size_t domains = grouped_by(hosts, &Unit::domain).size();
  return domains > 1 && domains < hosts.size();
}

std::vector<UnitClass> host_classes(const std::vector<Unit>& hosts) {
  if (!has_domains(hosts)) return {class_of(hosts, PairLayout::Across::kAny)};
  const Grouping domains = grouped_by(hosts, &Unit::domain);
  std::vector<Unit> inside;
  for (const Group& domain : domains) {
    for (const int host : domain.size() > 1 ? domain : Group{}) inside.push_back(hosts[host]);
  }
  UnitClass across = class_of(hosts, PairLayout::Across::kAlways);
  across.layout.rings = transposed(domains);
  for (int host = 0; host < across.layout.units(); ++host) {
    int& above = across.layout.switches[host];
    const int domain = across.layout.domains[host];
    if (above < 0 && domains[domain].size() > 1) above = across.layout.units() + domain;
  }
  return {class_of(std::move(inside), PairLayout::Across::kNever), std::move(across)};
}

std::vector<SwitchHosts> switches_in_tier(const std::vector<Unit>& hosts,
                                          const std::vector<bool>& is_sound, const Fabric& fabric,
                                          std::size_t tier) {
  const auto name_in = [&](const Unit& host, std::size_t level) {
    const auto path = fabric.switches.find(host.name);
    return path != fabric.switches.end() && level < path->second.size() ? path->second[level] : "";
  };
  std::vector<SwitchHosts> switches;
  for (const Group& behind :
       grouped_by(hosts, [&](const Unit& host) { return name_in(host, tier); })) {
    const Unit& first = hosts[behind.front()];
    if (name_in(first, tier).empty()) continue;
    switches.push_back({{name_in(first, tier), {}, {}, name_in(first, tier + 1)}});
    for (const int host : behind) add_host(switches.back(), hosts[host], is_sound[host]);
  }
  return switches;
}

std::vector<SwitchHosts> switches_of_components(const std::vector<Unit>& hosts,
                                                const std::vector<bool>& is_sound,
                                                const std::vector<int>& components) {
  Grouping groups = grouped_by(components, [](int number) { return std::to_string(number); });
  for (Group& group : groups) std::erase_if(group, [&](int host) { return !is_sound[host]; });
  std::erase_if(groups, [](const Group& group) { return group.empty(); });
  if (groups.size() < 2) return {};
  Group& largest = *std::ranges::max_element(groups, {}, &Group::size);
  if (3 * std::ssize(largest) >= 2 * std::ranges::count(is_sound, true)) {
    Group half(largest.begin() + std::ssize(largest) / 2, largest.end());
    largest.resize(largest.size() / 2);
    groups.push_back(std::move(half));
  }
  std::vector<SwitchHosts> switches(groups.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const int host : groups[group]) add_host(switches[group], hosts[host], true);
  }
  return switches;
}

std::vector<UnitClass> switch_classes(const std::vector<SwitchHosts>& switches) {
  std::vector<std::size_t> sizes;
  for (const SwitchHosts& each : switches) {
    if (!each.hosts.empty()) sizes.push_back(each.hosts.size());
  }
  if (sizes.size() < 2) return {};
  std::ranges::sort(sizes, std::greater{});
  std::vector<UnitClass> classes;
  // A class needs three switches to blame one, and loads each to at least 3/4 of what it could.
  for (std::size_t next = std::min<std::size_t>(2, sizes.size() - 1); next < sizes.size();) {
    const std::size_t most = sizes[next];
    while (next < sizes.size() && 4 * sizes[next] >= 3 * most) ++next;
    classes.push_back(switch_class(switches, sizes[next - 1]));
  }
  return classes;
}

Group lanes_of(const std::vector<Unit>& units, UnitPair pair) {
  Group ranks = units[pair.first].lanes;
  append_to(ranks, units[pair.second].lanes);
  return ranks;
}

}  // namespace collbench
