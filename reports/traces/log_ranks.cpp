#include "reports/traces/log_ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/errors.h"

namespace collbench::traces {
namespace {

using LoggedRanks = std::vector<LoggedRank*>;

constexpr const char* kNoInitLines = "the log lacks the INIT lines of their communicator";

/// The ranks that communicators with ids join to those that made calls. Throws if the calls are of
/// ranks that nothing joins.
LoggedRanks joined_ranks(const LoggedRanks& ranks) {
  std::vector<std::size_t> leader(ranks.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto leader_of = [&](std::size_t index) {
    while (leader[index] != index) index = leader[index] = leader[leader[index]];
    return index;
  };
  std::unordered_map<std::uint64_t, std::size_t> first_member;
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    for (const RankGroup& group : ranks[index]->trace.groups) {
      if (!group.has_own_name) continue;
      const std::size_t other =
          leader_of(first_member.try_emplace(group.name, index).first->second);
      leader[leader_of(index)] = other;
    }
  }
  const auto has_calls = [](const LoggedRank* rank) { return !rank->trace.order.empty(); };
  const std::size_t first = std::ranges::find_if(ranks, has_calls) - ranks.begin();
  if (first_member.empty() || first == ranks.size()) return ranks;
  LoggedRanks joined;
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    if (leader_of(index) == leader_of(first)) {
      joined.push_back(ranks[index]);
    } else if (has_calls(ranks[index])) {
      refuse_different_jobs(ranks[first]->trace, ranks[index]->trace,
                            "their processes share no communicator",
                            "run, or of one replica if the job has several");
    }
  }
  return joined;
}

/// False unless the communicator holds every rank, each at a position of its own.
bool number_as_in(const RankGroup& largest, const LoggedRanks& ranks) {
  std::set<int> positions;
  for (LoggedRank* rank : ranks) {
    const auto same = std::ranges::find(rank->trace.groups, largest.name, &RankGroup::name);
    if (same == rank->trace.groups.end() || same->position < 0) return false;
    if (!positions.insert(same->position).second) return false;
    rank->trace.rank = same->position;
  }
  return true;
}

void number_by_host(LoggedRanks& ranks) {
  const auto place_of = [](const LoggedRank* rank) {
    return std::tuple(rank->host.size(), std::string_view(rank->host), rank->device, rank->pid);
  };
  std::ranges::stable_sort(ranks, {}, place_of);
  for (std::size_t index = 0; index < ranks.size(); ++index)
    ranks[index]->trace.rank = static_cast<int>(index);
}

/// How much its INIT lines tell: nothing, its positions, or the id of a communicator too.
int init_detail(const LoggedRank& rank) {
  int detail = 0;
  for (const RankGroup& group : rank.trace.groups)
    if (group.position >= 0) detail = std::max(detail, group.has_own_name ? 2 : 1);
  return detail;
}

/// A communicator with no INIT line may be one that another rank's line names. Its calls would then
/// be counted twice.
void skip_unnamed_communicators(const LoggedRanks& ranks, const JobTrace& job) {
  std::set<int> named_sizes;
  for (const LoggedRank* rank : ranks)
    for (const RankGroup& group : rank->trace.groups)
      if (group.position >= 0) named_sizes.insert(group.size);
  for (LoggedRank* rank : ranks) {
    const std::size_t calls = std::erase_if(rank->trace.order, [&](std::uint32_t call) {
      const RankGroup& group = rank->trace.groups[job.call(call).group];
      return group.position < 0 && named_sizes.contains(group.size);
    });
    if (calls > 0) rank->trace.skip(kNoInitLines, calls);
  }
}

}  // namespace

void number_logged_ranks(std::deque<LoggedRank> all, JobTrace& job) {
  int detail = 0;
  for (const LoggedRank& rank : all) detail = std::max(detail, init_detail(rank));
  LoggedRanks ranks;
  std::uint64_t unplaced_calls = 0;
  for (LoggedRank& rank : all) {
    if (init_detail(rank) == detail) {
      ranks.push_back(&rank);
    } else {
      unplaced_calls = std::max<std::uint64_t>(unplaced_calls, rank.trace.order.size());
    }
  }
  if (ranks.empty()) return;
  ranks = joined_ranks(ranks);
  if (unplaced_calls > 0) ranks.front()->trace.skip(kNoInitLines, unplaced_calls);
  if (ranks.size() > 1) skip_unnamed_communicators(ranks, job);

  const RankGroup* largest = &ranks.front()->trace.groups.front();
  for (const LoggedRank* rank : ranks)
    for (const RankGroup& group : rank->trace.groups)
      if (group.size > largest->size) largest = &group;
  const std::size_t size = largest->size;
  const std::size_t world = (ranks.size() + size - 1) / size * size;
  job.is_surely_one_job = largest->has_own_name;
  if (!number_as_in(*largest, ranks)) {
    if (!largest->has_own_name && ranks.size() > size && ranks.size() != world) {
      refuse_different_jobs(
          ranks.front()->trace, ranks.back()->trace,
          fmt::format("{} processes do not make up communicators of {}", ranks.size(), size));
    }
    number_by_host(ranks);
    job.assume(fmt::format("The log {}, so ranks are numbered by host and device.",
                           detail > 0 ? "has no communicator of all ranks"
                                      : "has no INIT lines (NCCL_DEBUG_SUBSYS=INIT,COLL)"));
  }
  if (ranks.size() < size) {
    job.assume(fmt::format(
        "The log does not say how many ranks the job had; its largest communicator has {}.", size));
  }
  for (LoggedRank* rank : ranks) {
    rank->trace.world = checked_ranks(world, rank->trace.path);
    job.ranks.push_back(std::move(rank->trace));
  }
}

}  // namespace collbench::traces
