#include "transports/groups/groups.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cctype>
#include <map>
#include <numeric>

#include "base/errors.h"
#include "base/names.h"
#include "base/text.h"
#include "transports/groups/iota.h"

namespace collbench {
namespace {

/// Groups of the ranks for which `key_of` agrees. It must number new keys from 0 up.
template <typename KeyOf>
Grouping group_by(std::size_t ranks, KeyOf key_of) {
  Grouping grouping;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const std::size_t key = key_of(rank);
    if (key == grouping.size()) grouping.emplace_back();
    grouping[key].push_back(static_cast<int>(rank));
  }
  return grouping;
}

Grouping named_groups(std::string_view name, std::span<const std::string> hosts,
                      std::span<const int> racks) {
  enum class Name : std::uint8_t { kEvenOdd, kNode, kRail, kRack };
  constexpr auto kNames =
      std::to_array<Spelling>({{"even-odd"}, {"node", "host"}, {"rail"}, {"rack"}});
  const auto chosen = parse_name<Name>(kNames, name, "--groups name");
  if (chosen == Name::kRack && racks.empty()) {
    throw UsageError(
        "--groups rack needs a topology; give --topology FILE, or start the ranks with srun on a "
        "cluster that has one");
  }
  std::map<std::string_view, std::size_t> by_host;
  return group_by(hosts.size(), [&](std::size_t rank) -> std::size_t {
    if (chosen == Name::kEvenOdd) return rank % 2;
    if (chosen == Name::kRack) return racks[rank];
    if (chosen == Name::kRail) return by_host[hosts[rank]]++;
    return by_host.try_emplace(hosts[rank], by_host.size()).first->second;
  });
}

void validate(const Grouping& grouping, std::size_t ranks) {
  std::vector<bool> seen(ranks);
  for (const Group& group : grouping) {
    for (const int rank : group) {
      if (static_cast<std::size_t>(rank) >= ranks) {
        throw UsageError("--groups: rank {} is out of range, as the run has {}", rank,
                         counted(ranks, "rank"));
      }
      if (seen[rank])
        throw UsageError("--groups: rank {} is listed twice; groups may not overlap", rank);
      seen[rank] = true;
    }
  }
}

/// The lists of `{{0,2},{1,3}}`, without their brackets.
std::vector<std::string_view> bracketed_lists(std::string_view text, std::string_view option) {
  const char open = text.front();
  const char close = open == '{' ? '}' : ']';
  const auto malformed = [&] {
    return UsageError(
        fmt::format("{}: cannot read {}; write lists in one list, such as "
                    "'{{{{0,2}},{{1,3}}}}', in quotes",
                    option, quote(text)));
  };
  if (text.size() < 2 || text.back() != close) throw malformed();
  std::vector<std::string_view> lists;
  for (std::string_view rest = trim(text.substr(1, text.size() - 2)); !rest.empty();) {
    const std::size_t end = rest.find(close);
    if (rest.front() != open || end == std::string_view::npos) throw malformed();
    lists.push_back(trim(rest.substr(1, end - 1)));
    if (lists.back().find_first_of("{[") != std::string_view::npos) throw malformed();
    rest = trim(rest.substr(end + 1));
    if (rest.empty()) break;
    if (rest.front() != ',') throw malformed();
    rest = trim(rest.substr(1));
  }
  return lists;
}

}  // namespace

Grouping whole_world(int ranks) {
  Group all(ranks);
  std::iota(all.begin(), all.end(), 0);
  return {all};
}

std::vector<std::vector<int>> parse_nested_lists(std::string_view text, std::string_view option) {
  const bool bracketed = text.starts_with('{') || text.starts_with('[');
  const std::string what = fmt::format("{}: each entry", option);
  std::vector<std::vector<int>> lists;
  for (const std::string_view list : bracketed ? bracketed_lists(text, option) : split(text, ';')) {
    std::vector<std::string_view> entries = split(list, ',');
    // StableHLO pads unequal groups with -1.
    while (entries.size() > 1 && entries.back() == "-1") entries.pop_back();
    lists.emplace_back();
    for (const std::string_view entry : entries)
      lists.back().push_back(static_cast<int>(parse_whole(entry, what, 0, kMostRanks - 1)));
  }
  return lists;
}

Grouping parse_groups(std::string_view text, std::span<const std::string> hosts,
                      std::span<const int> racks) {
  text = trim(text);
  if (!text.empty() && std::isalpha(static_cast<unsigned char>(text.front())) != 0)
    return named_groups(text, hosts, racks);
  const Grouping grouping = text.find("<=") != std::string_view::npos
                                ? parse_iota(text)
                                : parse_nested_lists(text, "--groups");
  validate(grouping, hosts.size());
  // As in XLA, an empty list means everyone.
  return grouping.empty() ? whole_world(static_cast<int>(hosts.size())) : grouping;
}

std::string grouping_text(const Grouping& grouping) {
  std::string text;
  for (const Group& group : grouping)
    text += fmt::format("{}{}", text.empty() ? "" : ";", fmt::join(group, ","));
  return text;
}

}  // namespace collbench
