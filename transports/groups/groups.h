#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

constexpr int kMostRanks = 1 << 20;

/// Ranks by position. The order decides who gets which block and who is the root.
using Group = std::vector<int>;

/// Disjoint groups that run a collective at the same time. A rank may be in none.
using Grouping = std::vector<Group>;

Grouping whole_world(int ranks);

/// Reads any form of `--groups`, for a world with these hosts and `rack_numbers` by rank. Throws
/// UsageError.
Grouping parse_groups(std::string_view text, std::span<const std::string> hosts,
                      std::span<const int> racks = {});

/// "0,2;1,3", which parse_groups reads.
std::string grouping_text(const Grouping& grouping);

/// Lists of numbers as `{{0,2},{1,3}}`, `[[0,2],[1,3]]` or `0,2;1,3`. Errors start with `option`.
std::vector<std::vector<int>> parse_nested_lists(std::string_view text, std::string_view option);

}  // namespace collbench
