#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "transports/groups/fabric.h"

namespace collbench {

constexpr std::size_t kMostTopologyLinks = std::size_t{1} << 20;
constexpr int kMostSwitchTiers = 16;

/// What a name of a host or a switch is compared as.
std::string in_lower_case(std::string_view name);

/// A cluster's hosts and switches as they were described: a host may be under several switches, and
/// so may a switch. Names match in any case, and a switch keeps its first spelling.
class Topology {
 public:
  // These throw a UsageError past a limit. `place` is the link's "FILE:LINE".
  void add_switch(std::string_view name) { number_of(name); }
  void add_host(std::string_view host, std::string_view leaf);
  void add_uplink(std::string_view child, std::string_view parent, const std::string& place);

  /// Throws a UsageError with the place of a link that closes a cycle or makes too many tiers.
  void validate() const;

  bool has_host(std::string_view host) const { return leaves_.contains(in_lower_case(host)); }
  /// Empty if it has none.
  const std::string& first_host() const { return first_host_; }
  /// The name of some switch that is under several; empty if there is none.
  std::string switch_with_several_parents() const;

  /// `names` gives, by host, its name here. Switches that a host or a switch is under at once
  /// become one, with a name such as "s0+s1". It must have been validated.
  Fabric fabric_of(const std::map<std::string, std::string>& names) const;

 private:
  using Numbers = std::set<int>;

  struct Switch {
    std::string name;
    std::map<int, std::string> parents = {};  ///< With the place of each link.
  };

  int number_of(std::string_view name);
  void count_link();
  std::string joint_name(const Numbers& numbers) const;

  std::vector<Switch> switches_;
  std::unordered_map<std::string, int> numbers_;
  std::unordered_map<std::string, Numbers> leaves_;  ///< By host.
  std::string first_host_;
  std::size_t links_ = 0;
};

}  // namespace collbench
