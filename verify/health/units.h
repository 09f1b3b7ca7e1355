#pragma once

// The things that a health check pairs up, and the classes within which their pairs are alike.

#include <span>
#include <string>
#include <vector>

#include "transports/groups/fabric.h"
#include "transports/groups/groups.h"
#include "verify/health/pair_layout.h"

namespace collbench {

/// A rank, a host or a switch.
struct Unit {
  std::string name;  ///< Empty for a switch that no topology names.
  Group lanes;       ///< The ranks that it is tested with. Units of one class have equally many.
  Group ranks;       ///< All that it has.
  std::string above = {};   ///< The switch that it hangs from, if that is known.
  std::string domain = {};  ///< Of NVLink.
};

struct UnitClass {
  std::vector<Unit> units;
  PairLayout layout;
  std::size_t hosts_in_unit = 1;  ///< Of those that have its lanes.
};

/// `hosts` is by rank.
UnitClass rank_class(const Group& ranks, std::span<const std::string> hosts);

/// Each host of `by_host` with `each` lanes: its ranks from its place `from` on, or else its last.
std::vector<Unit> host_units(const Grouping& by_host, std::span<const std::string> hosts,
                             const Fabric& fabric, std::size_t from, std::size_t each);

/// The hosts, paired inside their racks. With several NVLink domains there are two classes: pairs
/// inside a domain, and then pairs across.
std::vector<UnitClass> host_classes(const std::vector<Unit>& hosts);

/// The same units, with `components` in the place of switches that are not known.
UnitClass regrouped(UnitClass alike, const std::vector<int>& components);

/// Whether some NVLink domain has several of these hosts, but none has them all.
bool has_domains(const std::vector<Unit>& hosts);

/// A switch and its sound hosts.
struct SwitchHosts {
  Unit own;  ///< With no lanes yet.
  std::vector<const Unit*> hosts = {};
};

/// The switches of one tier, of which the racks' is 0, with those of `hosts` that `is_sound` marks.
std::vector<SwitchHosts> switches_in_tier(const std::vector<Unit>& hosts,
                                          const std::vector<bool>& is_sound, const Fabric& fabric,
                                          std::size_t tier);

/// Unnamed switches, one for each of the hosts' `components`. One that has most hosts is halved, so
/// that the others have two to be compared with.
std::vector<SwitchHosts> switches_of_components(const std::vector<Unit>& hosts,
                                                const std::vector<bool>& is_sound,
                                                const std::vector<int>& components);

/// Equal uplinks take equally long only under equal loads. So switches of unlike sizes are compared
/// in several classes, in each of which all send from equally many hosts.
std::vector<UnitClass> switch_classes(const std::vector<SwitchHosts>& switches);

/// The lanes of the first unit and then those of the second.
Group lanes_of(const std::vector<Unit>& units, UnitPair pair);

}  // namespace collbench
