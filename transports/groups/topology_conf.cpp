#include "transports/groups/topology_conf.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/errors.h"
#include "base/names.h"
#include "base/text.h"
#include "transports/groups/host_list.h"

namespace collbench {
namespace {

enum class ConfKey : std::uint8_t {
  kSwitchName,
  kBlockName,
  kNodes,
  kSwitches,
  kLevel,
  kBlockSizes,
  kAggregatedBlock,
};
constexpr auto kConfKeys = std::to_array<Spelling>({{"SwitchName"},
                                                    {"BlockName"},
                                                    {"Nodes"},
                                                    {"Switches"},
                                                    {"Level"},
                                                    {"BlockSizes"},
                                                    {"AggregatedBlock"},
                                                    {"LinkSpeed"},
                                                    {"BlockIndex"},
                                                    {"BlockSize"}});

using ConfValues = std::map<ConfKey, std::string_view>;

std::string_view without_padding(std::string_view value) {
  constexpr std::string_view kPadding = " \t,;\"";
  value.remove_prefix(std::min(value.find_first_not_of(kPadding), value.size()));
  return value.substr(0, value.find_last_not_of(kPadding) + 1);
}

/// A value runs up to the next key, so anything may separate the two.
ConfValues values_in(std::string_view line) {
  if (!starts_with_key(line))
    throw UsageError("expected SwitchName= or BlockName=, not " + quote(line));
  const std::vector<std::string_view> pieces = split(without_padding(line), '=');
  ConfValues values;
  std::string_view key = pieces.front();
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const std::size_t end =
        i + 1 == pieces.size() ? pieces[i].size() : pieces[i].find_last_of(" \t,;\"") + 1;
    const auto known = parse_name<ConfKey>(kConfKeys, key, "key");
    if (!values.emplace(known, without_padding(pieces[i].substr(0, end))).second)
      throw UsageError("{} is given twice", key);
    key = pieces[i].substr(end);
  }
  return values;
}

/// The switch or block that the line defines. It is empty for a line that only joins blocks, which
/// is for Slurm's planning and says nothing of links.
std::string_view name_defined_by(const ConfValues& values) {
  const bool is_switch = values.contains(ConfKey::kSwitchName);
  if (is_switch == values.contains(ConfKey::kBlockName)) {
    if (!is_switch &&
        (values.contains(ConfKey::kBlockSizes) || values.contains(ConfKey::kAggregatedBlock)))
      return {};
    throw UsageError("a line needs one of SwitchName= and BlockName=");
  }
  const std::string_view name = values.at(is_switch ? ConfKey::kSwitchName : ConfKey::kBlockName);
  if (name.empty() || name.find_first_of(" \t,\"") != std::string_view::npos)
    throw UsageError("a switch or block needs one name, not " + quote(name));
  // Only scontrol gives a Level, and it lists the nodes of a switch of any tier.
  if (is_switch && !values.contains(ConfKey::kLevel) &&
      values.contains(ConfKey::kNodes) == values.contains(ConfKey::kSwitches))
    throw UsageError("the switch {} needs either Nodes= or Switches=", quote(name));
  return name;
}

/// It may also be the command that printed the rest.
bool is_conf_title(std::string_view line) {
  const std::string_view first = words_of(line).front();
  return line.find_first_of("=[") == std::string_view::npos && !same_name(first, "SwitchName") &&
         !same_name(first, "BlockName");
}

Words names_under(const ConfValues& values, ConfKey key) {
  const auto list = values.find(key);
  return list == values.end() || list->second == "(null)" ? Words{}
                                                          : expand_host_list(list->second);
}

}  // namespace

bool starts_with_key(std::string_view line) {
  const std::size_t equals = line.find('=');
  const std::string_view key = without_padding(line.substr(0, equals));
  return equals != std::string_view::npos && !key.empty() &&
         std::ranges::all_of(key, [](unsigned char c) { return std::isalpha(c) != 0 || c == '_'; });
}

Topology parse_topology_conf(std::span<const TopologyLine> lines) {
  if (is_conf_title(lines.front().text)) lines = lines.subspan(1);
  Topology topology;
  // A switch may be named as a child before its own line.
  std::unordered_map<std::string, const TopologyLine*> definitions;
  for (const TopologyLine& line : lines) {
    line.at_line([&] {
      const std::string_view name = name_defined_by(values_in(line.text));
      if (name.empty()) return;
      if (const auto [first, is_new] = definitions.emplace(in_lower_case(name), &line); !is_new)
        throw UsageError("{} is defined already, at {}", quote(name), first->second->place);
      topology.add_switch(name);
    });
  }
  for (const TopologyLine& line : lines) {
    line.at_line([&] {
      const ConfValues values = values_in(line.text);
      const std::string_view name = name_defined_by(values);
      if (name.empty()) return;
      const auto level = values.find(ConfKey::kLevel);
      const Words children = names_under(values, ConfKey::kSwitches);
      for (const std::string& child : children) {
        // scontrol may be asked for only a part.
        if (level == values.end() && !definitions.contains(in_lower_case(child)))
          throw UsageError("no line defines the switch " + quote(child));
        topology.add_uplink(child, name, line.place);
      }
      if (!children.empty() || (level != values.end() && level->second != "0")) return;
      for (const std::string& host : names_under(values, ConfKey::kNodes))
        topology.add_host(host, name);
    });
  }
  return topology;
}

}  // namespace collbench
