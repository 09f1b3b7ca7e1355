#include "reports/traces/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <queue>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "reports/traces/group_calls.h"
#include "reports/traces/membership.h"

namespace collbench::traces {
namespace {

/// Makes one call of the like calls of sibling groups.
class SiblingMerger {
 public:
  SiblingMerger(JobTrace& job, const GroupFamilies& families, Workload& workload)
      : job_(job), families_(families), workload_(workload) {}

  /// For each tally, the workload's call that it gives the weight of, or `kNoCall`.
  std::vector<std::uint32_t> merge(const std::deque<CallTally>& tallies,
                                   const CallBuckets& buckets) {
    std::map<std::uint32_t, std::map<int, std::map<int, Share>>> by_call_group_and_source;
    for (std::uint32_t index = 0; index < tallies.size(); ++index) {
      const CallTally& tally = tallies[index];
      Share& share =
          by_call_group_and_source[buckets.stand_in(tally.call)][tally.group][tally.source];
      share.tallies.push_back(index);
      share.times += tally.times;
      share.rank = std::min(share.rank, tally.rank);
    }
    std::vector<std::uint32_t> calls(tallies.size(), kNoCall);
    for (const auto& [call, by_group] : by_call_group_and_source) {
      std::map<std::vector<int>, std::pair<std::vector<int>, std::vector<const Share*>>> by_sources;
      for (const auto& [group, by_source] : by_group) {
        std::vector<int> sources;
        for (const auto& [source, share] : by_source) sources.push_back(source);
        auto& [groups, shares] = by_sources[sources];
        groups.push_back(group);
        for (const auto& [source, share] : by_source) shares.push_back(&share);
      }
      for (const auto& [sources, alike] : by_sources) {
        const std::uint32_t index = add_call(buckets.call(call), alike.first, sources);
        for (const std::uint32_t tally : busiest_of(alike.second).tallies) calls[tally] = index;
      }
    }
    return calls;
  }

 private:
  struct Share {
    std::vector<std::uint32_t> tallies;
    std::uint64_t times = 0;
    std::size_t rank = ~std::size_t{0};
  };

  const Share& busiest_of(const std::vector<const Share*>& shares) {
    const Share* busiest = shares.front();
    for (const Share* share : shares) {
      if (share->times != busiest->times) {
        job_.assume(
            "Sibling groups or pairs made a call a different number of times, so its weight is "
            "the largest of them.");
      }
      if (std::tie(share->times, busiest->rank) > std::tie(busiest->times, share->rank))
        busiest = share;
    }
    return *busiest;
  }

  std::uint32_t add_call(WorkloadCall call, const std::vector<int>& groups,
                         const std::vector<int>& sources) {
    const auto [siblings, are_new] = group_indexes_.try_emplace(groups, workload_.groups.size());
    if (are_new) workload_.groups.push_back(families_.with_inferred(groups));
    call.groups = siblings->second;
    if (call.collective == Collective::kPermute) {
      const int size = static_cast<int>(job_.members(groups.front()).size());
      const int shift = std::exchange(call.root, 0);
      for (const int source : sources)
        call.pairs.emplace_back(source, (source + shift + size) % size);
    }
    workload_.calls.push_back(std::move(call));
    const auto [found, is_new] = distinct_.insert(workload_.calls.size() - 1);
    if (!is_new) workload_.calls.pop_back();
    return *found;
  }

  JobTrace& job_;
  const GroupFamilies& families_;
  Workload& workload_;
  std::map<std::vector<int>, std::size_t> group_indexes_;
  using CallOrder = std::function<bool(std::uint32_t, std::uint32_t)>;
  std::set<std::uint32_t, CallOrder> distinct_{CallOrder([this](std::uint32_t a, std::uint32_t b) {
    return workload_.calls[a] < workload_.calls[b];
  })};
};

/// When a rank made a call, in terms that compare with other ranks'.
struct CallMoment {
  std::size_t step = 0;  ///< From one. Zero is before the first.
  std::uint64_t time = 0;
  double progress = 0;  ///< Through the step.
  std::size_t rank = 0;
  std::size_t place = 0;

  auto operator<=>(const CallMoment&) const = default;
};

CallMoment moment_of(const JobTrace& job, std::size_t index, std::size_t place) {
  const RankTrace& rank = job.ranks[index];
  const auto next = std::ranges::upper_bound(rank.step_starts, place);
  const std::size_t first = next == rank.step_starts.begin() ? 0 : *(next - 1);
  const std::size_t end = next == rank.step_starts.end() ? rank.order.size() : *next;
  return {static_cast<std::size_t>(next - rank.step_starts.begin()),
          rank.times.empty() ? 0 : rank.times[place],
          static_cast<double>(place - first) / static_cast<double>(end - first), index, place};
}

/// Interleaves the calls that were counted, and keeps each rank's in their order. Where all ranks
/// do the same, they all come from one rank.
void put_in_order(const JobTrace& job, const GroupCalls& counts,
                  const std::vector<std::uint32_t>& call_of_tally, Workload& workload) {
  std::priority_queue<CallMoment, std::vector<CallMoment>, std::greater<>> next_of_each;
  const auto queue_next = [&](std::size_t rank, std::size_t place) {
    const std::vector<std::uint32_t>& counted = counts.counted[rank];
    while (place < counted.size() &&
           (counted[place] == kNoCall || call_of_tally[counted[place]] == kNoCall))
      ++place;
    if (place < counted.size()) next_of_each.push(moment_of(job, rank, place));
  };
  for (std::size_t rank = 0; rank < job.ranks.size(); ++rank) queue_next(rank, 0);
  while (!next_of_each.empty()) {
    const CallMoment now = next_of_each.top();
    next_of_each.pop();
    if (now.step > workload.step_starts.size())
      workload.step_starts.resize(now.step, workload.order.size());
    workload.order.push_back(call_of_tally[counts.counted[now.rank][now.place]]);
    queue_next(now.rank, now.place + 1);
  }
  for (const RankTrace& rank : job.ranks)
    if (rank.step_starts.size() > workload.step_starts.size())
      workload.step_starts.resize(rank.step_starts.size(), workload.order.size());
}

/// Numbers the calls and the groups by their first use, as a reader of the trace would.
void renumber(Workload& workload) {
  std::vector<WorkloadCall> calls;
  std::vector<SiblingGroups> groups;
  std::vector<std::uint32_t> call_numbers(workload.calls.size(), kNoCall);
  std::map<std::size_t, std::size_t> group_numbers;
  for (std::uint32_t& call : workload.order) {
    if (call_numbers[call] == kNoCall) {
      call_numbers[call] = calls.size();
      std::size_t& siblings = calls.emplace_back(std::move(workload.calls[call])).groups;
      const auto [found, is_new] = group_numbers.try_emplace(siblings, groups.size());
      if (is_new) groups.push_back(std::move(workload.groups[siblings]));
      siblings = found->second;
    }
    call = call_numbers[call];
  }
  workload.calls = std::move(calls);
  workload.groups = std::move(groups);
}

void say_what_is_left_out(JobTrace& job, Workload& workload) {
  std::map<std::string, std::uint64_t> most;
  std::uint64_t lost = ~std::uint64_t{0};
  for (const RankTrace& rank : job.ranks) {
    for (const auto& [reason, calls] : rank.not_replayed)
      most[reason] = std::max(most[reason], calls);
    if (rank.lost_calls > 0) lost = std::min(lost, rank.lost_calls);
  }
  for (const auto& [reason, calls] : most) workload.not_replayed.push_back({reason, calls});
  if (job.torn_lines > 0)
    workload.not_replayed.push_back({"the log's line is torn", job.torn_lines});
  if (lost != ~std::uint64_t{0}) {
    job.assume(fmt::format(
        "The recorder's ring lost {}, so the weights are those of the calls that it kept. A larger "
        "TORCH_FR_BUFFER_SIZE keeps more.",
        counted(lost, "earlier call")));
  }
  if (job.has_rounded())
    job.assume(
        "The trace has so many sizes that they are bucketed as they are read, each to within 2%.");
  workload.assumptions = job.assumptions();
}

}  // namespace

Workload merge_ranks(JobTrace& job) {
  Workload workload{.ranks = settle_membership(job)};
  std::set<int> groups;
  for (RankTrace& rank : job.ranks) {
    rank.order.shrink_to_fit();
    for (const std::uint32_t call : rank.order)
      groups.insert(rank.groups[job.call(call).group].members);
  }
  const GroupFamilies families(groups, workload.ranks, job);
  CallBuckets buckets(job);
  const GroupCalls counts = count_group_calls(job, families, buckets);
  put_in_order(job, counts, SiblingMerger(job, families, workload).merge(counts.tallies, buckets),
               workload);
  renumber(workload);
  say_what_is_left_out(job, workload);
  return workload;
}

}  // namespace collbench::traces
