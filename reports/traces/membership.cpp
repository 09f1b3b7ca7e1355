#include "reports/traces/membership.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/errors.h"
#include "base/text.h"

namespace collbench::traces {
namespace {

/// A group as one rank's trace has it.
struct GroupSighting {
  RankTrace* trace;
  RankGroup* group;
};

/// Zero if no trace states it.
int stated_world(const JobTrace& job) {
  const RankTrace* first = nullptr;
  for (const RankTrace& trace : job.ranks) {
    if (trace.world == 0) continue;
    if (first == nullptr) first = &trace;
    if (trace.world != first->world) {
      refuse_different_jobs(
          *first, trace,
          fmt::format("one had {} and the other {}", counted(first->world, "rank"), trace.world));
    }
  }
  return first == nullptr ? 0 : first->world;
}

/// A trace without a rank gets the first free one that is in all of its groups.
void settle_ranks(JobTrace& job) {
  std::map<int, const RankTrace*> taken;
  const auto take = [&](const RankTrace& trace) {
    const auto [found, is_new] = taken.try_emplace(trace.rank, &trace);
    if (!is_new)
      refuse_different_jobs(*found->second, trace, fmt::format("both are of rank {}", trace.rank));
  };
  for (const RankTrace& trace : job.ranks)
    if (trace.rank >= 0) take(trace);
  int first_free = 0;
  for (RankTrace& trace : job.ranks) {
    if (trace.rank >= 0) continue;
    std::map<int, std::size_t> times_listed;
    std::size_t lists = 0;
    for (const RankGroup& group : trace.groups) {
      if (group.members < 0) continue;
      ++lists;
      for (const int member : job.members(group.members)) ++times_listed[member];
    }
    while (taken.contains(first_free)) ++first_free;
    trace.rank = first_free;
    for (const auto& [member, times] : times_listed) {
      if (times < lists) continue;
      trace.rank = member;
      if (!taken.contains(member)) break;
    }
    take(trace);
    job.assume("A file does not say whose it is, so the first rank that fits is assumed.");
  }
}

/// The fewest ranks that hold all that the traces name, as whole rows of a mesh.
int least_world(const JobTrace& job) {
  std::uint64_t least = 1;
  std::uint64_t row = 1;
  for (const RankTrace& trace : job.ranks) {
    least = std::max<std::uint64_t>(least, trace.rank + 1);
    for (const RankGroup& group : trace.groups) {
      row = std::max<std::uint64_t>(row, group.size);
      if (group.members < 0) {
        if (group.size == 0) row = std::max<std::uint64_t>(row, job.ranks.size() == 1 ? 2 : 1);
        continue;
      }
      const std::vector<int>& members = job.members(group.members);
      least = std::max<std::uint64_t>(least, std::ranges::max(members) + 1);
      const std::int64_t stride = members.size() > 1 ? members[1] - members[0] : 0;
      if (stride > 0 && members.size() > 2 &&
          members.back() - members[0] == stride * (std::ssize(members) - 1))
        row = std::max<std::uint64_t>(row, stride * members.size());
    }
  }
  return checked_ranks((least + row - 1) / row * row, job.ranks.front().path);
}

/// The members of an axis with this stride that has `rank` among them.
std::vector<int> axis_through(int rank, int size, int stride) {
  std::vector<int> members(size);
  const int first = rank - rank / stride % size * stride;
  for (int position = 0; position < size; ++position) members[position] = first + position * stride;
  return members;
}

/// Finds the members of groups that the traces only name.
class MemberFinder {
 public:
  MemberFinder(JobTrace& job, int world) : job_(job), world_(world) {
    for (int stride = 1; stride <= world; ++stride)
      if (world % stride == 0) strides_.push_back(stride);
  }

  /// The sightings are of one name, in the order of their ranks.
  void settle(const std::vector<GroupSighting>& sightings) {
    const RankGroup& first = *sightings.front().group;
    int size = 0;
    for (const GroupSighting& sighting : sightings) size = std::max(size, sighting.group->size);
    const bool is_whole = first.has_own_name && !first.is_world &&
                          (size == 0 ? std::ssize(job_.ranks) == world_ && has_no_ring_wrapped()
                                     : size == std::ssize(sightings));
    if (is_whole) {
      size = static_cast<int>(sightings.size());
      for (const GroupSighting& sighting : sightings) {
        int& next = next_stride_of(sighting);
        if (size < world_ && world_ / next % size == 0) next *= size;
      }
      return give(sightings, placed(sightings, size));
    }
    if (size == 0 && !first.is_world) {
      job_.assume("The trace does not hold the members of a group, so all ranks are assumed.");
      for (const GroupSighting& sighting : sightings) sighting.group->is_guessed = true;
    }
    if (size == 0 || size >= world_ || first.is_world)
      return give(sightings, axis_through(0, world_, 1));

    if (size > 1) {
      job_.assume(
          "The trace does not hold all the members of a group, so it is assumed to be an axis "
          "of a mesh, and earlier groups to be the inner axes.");
    }
    const int stride = stride_for(sightings, size);
    if (stride == 0 && first.has_own_name && std::ssize(sightings) < size)
      return give(sightings, placed(sightings, size));
    for (const GroupSighting& sighting : sightings) {
      std::vector<int> members = axis_through(sighting.trace->rank, size, std::max(stride, 1));
      const int overhang = std::max(0, members.back() + 1 - world_);
      for (int& member : members) member -= overhang;
      sighting.group->is_guessed = true;
      give({sighting}, std::move(members));
    }
  }

 private:
  /// Otherwise a member may have lost all of a group's calls.
  bool has_no_ring_wrapped() const {
    return std::ranges::all_of(job_.ranks,
                               [](const RankTrace& trace) { return trace.lost_calls == 0; });
  }

  int& next_stride_of(const GroupSighting& sighting) {
    return next_strides_.try_emplace(sighting.trace->rank, 1).first->second;
  }

  /// Zero if no axis has each of them at its position.
  int stride_for(const std::vector<GroupSighting>& sightings, int size) {
    const auto fits = [&](int stride) {
      const auto origin = [&](int rank) { return rank - rank / stride % size * stride; };
      return world_ / stride % size == 0 &&
             std::ranges::all_of(sightings, [&](const GroupSighting& each) {
               const int rank = each.trace->rank;
               return (each.group->position < 0 || each.group->position == rank / stride % size) &&
                      (!each.group->has_own_name ||
                       origin(rank) == origin(sightings.front().trace->rank));
             });
    };
    int& next = next_stride_of(sightings.front());
    const auto any = std::ranges::find_if(strides_, fits);
    if (any == strides_.end()) return 0;
    const int stride = fits(next) ? next : *any;
    next = stride * size;
    return stride;
  }

  /// Each at its position, or else in order, and the first other ranks between them.
  static std::vector<int> placed(const std::vector<GroupSighting>& sightings, int size) {
    std::vector<int> members(size, -1);
    std::set<int> used;
    for (std::size_t index = 0; index < sightings.size(); ++index) {
      const int position = sightings[index].group->position;
      members.at(position >= 0 && position < size ? position : index) =
          sightings[index].trace->rank;
      used.insert(sightings[index].trace->rank);
    }
    int other = 0;
    for (int& member : members) {
      while (member < 0 && used.contains(other)) ++other;
      if (member < 0) member = other++;
    }
    return members;
  }

  void give(const std::vector<GroupSighting>& sightings, std::vector<int> members) {
    const int index = job_.index_of_members(std::move(members));
    for (const GroupSighting& sighting : sightings) sighting.group->members = index;
  }

  JobTrace& job_;
  int world_;
  std::vector<int> strides_;
  std::map<int, int> next_strides_;  ///< By rank: the product of its groups' sizes so far.
};

void require_one_claim_to_each_position(const std::vector<GroupSighting>& sightings) {
  std::map<int, const RankTrace*> claims;
  for (const auto& [trace, group] : sightings) {
    if (!group->has_own_name || group->position < 0) continue;
    const auto [found, is_new] = claims.try_emplace(group->position, trace);
    if (!is_new)
      refuse_different_jobs(*found->second, *trace,
                            "two processes have one place in a communicator");
  }
}

void find_members(JobTrace& job, int world) {
  std::map<std::uint64_t, std::vector<GroupSighting>> by_name;
  // By their place among a rank's groups, as the earlier ones are taken for the inner axes.
  std::multimap<std::size_t, std::uint64_t> names;
  std::set<std::uint64_t> used;
  for (RankTrace& trace : job.ranks) {
    std::vector<bool> has_calls(trace.groups.size());
    for (const std::uint32_t call : trace.order) has_calls[job.call(call).group] = true;
    for (std::size_t index = 0, place = 0; index < trace.groups.size(); ++index) {
      RankGroup& group = trace.groups[index];
      if (group.members >= 0) continue;
      by_name[group.name].push_back({&trace, &group});
      if (!has_calls[index]) continue;
      if (used.insert(group.name).second) names.emplace(place, group.name);
      ++place;
    }
  }
  MemberFinder finder(job, world);
  for (const auto& [place, name] : names) {
    require_one_claim_to_each_position(by_name[name]);
    finder.settle(by_name[name]);
  }
}

/// Sets sizes and positions, and requires that the members of a named group agree on who they are.
void check_members(JobTrace& job, int world) {
  std::map<int, std::unordered_map<int, int>> positions;
  std::map<std::uint64_t, std::map<int, const RankTrace*>> lists_by_name;
  for (RankTrace& trace : job.ranks) {
    for (RankGroup& group : trace.groups) {
      if (group.members < 0) continue;
      const std::vector<int>& members = job.members(group.members);
      std::unordered_map<int, int>& position_of = positions[group.members];
      for (int at = static_cast<int>(position_of.size()); at < std::ssize(members); ++at) {
        if (members[at] >= world)
          throw UsageError("{} is damaged: a group has rank {} of {}", trace.path, members[at],
                           world);
        position_of[members[at]] = at;
      }
      if (!position_of.contains(trace.rank))
        throw UsageError("{} is damaged: rank {} is not in its own group", trace.path, trace.rank);
      group.size = static_cast<int>(members.size());
      group.position = position_of[trace.rank];
      if (group.has_own_name && !group.is_guessed)
        lists_by_name[group.name].try_emplace(group.members, &trace);
    }
  }
  // Siblings may share a name, but then no rank.
  for (const auto& [name, lists] : lists_by_name) {
    std::unordered_map<int, const RankTrace*> listed_by;
    for (const auto& [list, trace] : lists) {
      for (const int member : job.members(list)) {
        if (lists.size() > 1 && !listed_by.try_emplace(member, trace).second)
          refuse_different_jobs(*listed_by[member], *trace, "they give a group different members");
      }
    }
  }
}

}  // namespace

int settle_membership(JobTrace& job) {
  int world = stated_world(job);
  settle_ranks(job);
  std::ranges::sort(job.ranks, {}, &RankTrace::rank);
  if (world == 0) {
    world = least_world(job);
    job.assume(fmt::format("The trace does not say how many ranks the job had, so {} are assumed.",
                           world));
  }
  for (const RankTrace& trace : job.ranks) {
    if (trace.rank >= world) {
      throw UsageError("{} is of rank {}, but the job had {}. Give the files of one run",
                       trace.path, trace.rank, counted(world, "rank"));
    }
  }
  find_members(job, world);
  check_members(job, world);
  return world;
}

}  // namespace collbench::traces
