#include "reports/traces/siblings.h"

#include <algorithm>
#include <span>

namespace collbench::traces {
namespace {

/// Bounds the search for a family in a job with very many groups.
constexpr std::size_t kFamiliesTried = 64;

struct DisjointGroups {
  std::vector<int> groups;
  std::set<int> ranks;
};

/// Adds the groups to the first family with which they share no rank.
void join_family(const DisjointGroups& some, std::vector<DisjointGroups>& families) {
  const auto is_apart = [&](const DisjointGroups& family) {
    return std::ranges::none_of(some.ranks, [&](int rank) { return family.ranks.contains(rank); });
  };
  const auto tried = std::span(families).last(std::min(families.size(), kFamiliesTried));
  const auto found = std::ranges::find_if(tried, is_apart);
  DisjointGroups& family = found == tried.end() ? families.emplace_back() : *found;
  family.groups.insert(family.groups.end(), some.groups.begin(), some.groups.end());
  family.ranks.insert(some.ranks.begin(), some.ranks.end());
}

/// Copies of the pattern that hold each rank once, or none if there are no such copies.
SiblingGroups tiling_of(const std::vector<int>& pattern, int world) {
  SiblingGroups tiles;
  std::vector<bool> is_held(world);
  for (int least = 0; least < world; ++least) {
    if (is_held[least]) continue;
    for (int& member : tiles.emplace_back(pattern)) {
      member += least;
      if (member >= world || is_held[member]) return {};
      is_held[member] = true;
    }
  }
  return tiles;
}

}  // namespace

GroupFamilies::GroupFamilies(const std::set<int>& groups, int world, JobTrace& job)
    : job_(job), is_traced_(world) {
  for (const RankTrace& trace : job.ranks) is_traced_[trace.rank] = true;
  std::map<std::vector<int>, std::map<int, int>> by_pattern;
  for (const int group : groups) {
    std::vector<int> pattern = job.members(group);
    const int least = std::ranges::min(pattern);
    for (int& member : pattern) member -= least;
    by_pattern[pattern][least] = group;
  }
  // Groups of one pattern go together first, so that the axes of a mesh do not mix.
  std::map<std::size_t, std::vector<DisjointGroups>> by_size;
  for (const auto& [pattern, alike] : by_pattern) {
    std::vector<DisjointGroups> axes;
    for (const auto& [least, group] : alike)
      join_family({{group}, {job.members(group).begin(), job.members(group).end()}}, axes);
    for (DisjointGroups& axis : axes) {
      infer_siblings(axis.groups, pattern, axis.ranks);
      join_family(axis, by_size[pattern.size()]);
    }
  }
  std::size_t count = 0;
  for (const auto& [size, families] : by_size) {
    for (const DisjointGroups& family : families) {
      for (const int group : family.groups) families_[group] = count;
      ++count;
    }
  }
}

void GroupFamilies::infer_siblings(const std::vector<int>& groups, const std::vector<int>& pattern,
                                   std::set<int>& ranks) {
  const int world = static_cast<int>(is_traced_.size());
  if (std::ssize(ranks) == world || std::ranges::count(is_traced_, true) == world) return;
  job_.spend_on_members(world);
  const SiblingGroups tiles = tiling_of(pattern, world);
  std::map<std::vector<int>, int> known;
  for (const int group : groups) known[job_.members(group)] = group;
  const auto is_known = [&](const std::vector<int>& tile) { return known.contains(tile); };
  if (std::ranges::count_if(tiles, is_known) < std::ssize(groups)) {
    return job_.assume(
        "A group is no axis of a mesh, so its siblings are unknown and it runs alone. "
        "Give every rank's file to replay them too.");
  }
  int model = groups.front();
  for (const std::vector<int>& tile : tiles) {
    if (is_known(tile)) model = known[tile];
    if (std::ranges::any_of(tile, [&](int rank) { return is_traced_[rank]; })) continue;
    inferred_[model].push_back(tile);
    ranks.insert(tile.begin(), tile.end());
    job_.assume(
        "Some ranks have no trace, so the groups are assumed to form a mesh in which siblings "
        "make the same calls.");
  }
}

SiblingGroups GroupFamilies::with_inferred(const std::vector<int>& groups) const {
  SiblingGroups siblings;
  for (const int group : groups) {
    siblings.push_back(job_.members(group));
    if (const auto found = inferred_.find(group); found != inferred_.end())
      siblings.insert(siblings.end(), found->second.begin(), found->second.end());
  }
  job_.spend_on_members(siblings.size() * siblings.front().size());
  std::ranges::sort(siblings);
  return siblings;
}

}  // namespace collbench::traces
