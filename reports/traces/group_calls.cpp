#include "reports/traces/group_calls.h"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/hash.h"
#include "reports/traces/exchanges.h"

namespace collbench::traces {
namespace {

/// What one rank recorded in one group, as places in its order.
struct MemberRecords {
  std::size_t rank = 0;
  const RankGroup* group = nullptr;
  std::vector<std::uint32_t> collectives = {};
  std::vector<std::uint32_t> transfers = {};
  /// Beside `collectives`, if the members hold different windows of a ring: what all call each one.
  std::vector<std::uint64_t> keys = {};
};

/// Goes through a member's uneven all_to_alls, by their order or by their keys.
struct ExchangeCursor {
  std::span<const std::uint64_t> ahead;
  std::unordered_map<std::uint64_t, std::span<const std::uint64_t>> by_key = {};
};

class CallCounter {
 public:
  CallCounter(JobTrace& job, const GroupFamilies& families, CallBuckets& buckets)
      : job_(job), families_(families), buckets_(buckets) {
    for (const RankTrace& rank : job.ranks) result.counted.emplace_back(rank.order.size(), kNoCall);
  }

  GroupCalls result;

  void count(std::vector<MemberRecords>& members) {
    group_ = members.front().group;
    count_transfers(members);
    std::ranges::stable_sort(members, std::greater(),
                             [](const MemberRecords& member) { return member.collectives.size(); });
    const auto is_numbered = [&](const MemberRecords& member) {
      return job_.ranks[member.rank].numbers.size() == job_.ranks[member.rank].order.size();
    };
    const auto has_lost = [&](const MemberRecords& member) {
      return job_.ranks[member.rank].lost_calls > 0;
    };
    if (std::ranges::all_of(members, is_numbered) && std::ranges::any_of(members, has_lost))
      for (MemberRecords& member : members) give_keys(member);
    count_collectives(members);
  }

 private:
  const RankCall& call_at(const MemberRecords& member, std::uint32_t place) const {
    return job_.call(job_.ranks[member.rank].order[place]);
  }

  /// The parts of a coalesced call share a number.
  void give_keys(MemberRecords& member) const {
    std::unordered_map<std::uint64_t, std::uint64_t> parts;
    for (const std::uint32_t place : member.collectives) {
      const std::uint64_t number = job_.ranks[member.rank].numbers[place];
      member.keys.push_back(derive(derive(0, number), parts[number]++));
    }
  }

  /// What every member's record of a call has in common.
  std::uint64_t signature_of(const RankCall& call) const {
    std::uint64_t digest = derive(0, static_cast<std::uint64_t>(call.collective));
    for (const auto& [dtype, count] : call.tensors) {
      digest = derive(derive(digest, static_cast<std::uint64_t>(dtype)),
                      job_.has_rounded() ? rounded_count(count) : count);
    }
    return digest;
  }

  std::vector<ExchangeCursor> cursors_of(const std::vector<MemberRecords>& members) const {
    std::vector<ExchangeCursor> cursors;
    for (const MemberRecords& member : members) {
      ExchangeCursor& cursor = cursors.emplace_back(ExchangeCursor{member.group->exchanges});
      for (std::size_t index = 0; index < member.keys.size(); ++index) {
        if (call_at(member, member.collectives[index]).collective != Collective::kAllToAllV)
          continue;
        cursor.by_key[member.keys[index]] = cursor.ahead;
        cursor.ahead = cursor.ahead.subspan(MemberAmounts::first_of(cursor.ahead, 0).length());
      }
    }
    return cursors;
  }

  /// Every member's amounts for the call with this key, or else for the next one.
  static std::vector<MemberAmounts> take_amounts(const std::vector<MemberRecords>& members,
                                                 std::vector<ExchangeCursor>& cursors,
                                                 std::uint64_t key) {
    std::vector<MemberAmounts> amounts;
    for (std::size_t index = 0; index < members.size(); ++index) {
      ExchangeCursor& cursor = cursors[index];
      const int position = members[index].group->position;
      if (const auto found = cursor.by_key.find(key); found != cursor.by_key.end()) {
        amounts.push_back(MemberAmounts::first_of(found->second, position));
      } else if (!cursor.ahead.empty()) {
        amounts.push_back(MemberAmounts::first_of(cursor.ahead, position));
        cursor.ahead = cursor.ahead.subspan(amounts.back().length());
      }
    }
    return amounts;
  }

  /// The member with the most calls speaks for the group. The others add only what its ring lacks.
  void count_collectives(const std::vector<MemberRecords>& members) {
    std::vector<ExchangeCursor> cursors = cursors_of(members);
    std::unordered_set<std::uint64_t> seen;
    std::unordered_map<std::uint64_t, std::uint64_t> signatures;
    for (const MemberRecords& member : members) {
      std::unordered_map<std::uint64_t, std::uint64_t> repeated;
      for (std::size_t index = 0; index < member.collectives.size(); ++index) {
        const std::uint32_t place = member.collectives[index];
        const RankCall& call = call_at(member, place);
        const std::uint64_t key = member.keys.empty() ? 0 : member.keys[index];
        const bool is_new =
            member.keys.empty() ? &member == &members.front() : seen.insert(key).second;
        if (members.size() > 1 && call.collective != Collective::kBarrier)
          ++(is_new ? signatures : repeated)[signature_of(call)];
        if (!is_new) continue;
        if (call.collective == Collective::kAllToAllV) {
          count_exchange(member, place, take_amounts(members, cursors, key));
        } else if (call.root >= group_->size) {
          job_.ranks[member.rank].skip("the root or peer is not in the group");
        } else {
          tally(member, place, buckets_.add(workload_call(call)));
        }
      }
      compare(members.front(), member, signatures, repeated);
    }
  }

  void compare(const MemberRecords& first, const MemberRecords& member,
               const std::unordered_map<std::uint64_t, std::uint64_t>& counted,
               const std::unordered_map<std::uint64_t, std::uint64_t>& repeated) {
    std::uint64_t alike = 0;
    std::uint64_t unlike = 0;
    for (const auto& [signature, times] : repeated) {
      const auto found = counted.find(signature);
      const std::uint64_t shared = found == counted.end() ? 0 : std::min(times, found->second);
      alike += shared;
      unlike += times - shared;
    }
    if (unlike == 0) return;
    // A job that hung may well end in a call on which its members differ.
    if (!job_.is_surely_one_job && (group_->is_guessed ? alike == 0 : unlike > alike)) {
      refuse_different_jobs(job_.ranks[first.rank], job_.ranks[member.rank],
                            "members of one group made different calls");
    }
    job_.ranks[member.rank].skip("the members of a group recorded different calls", unlike);
  }

  WorkloadCall workload_call(const RankCall& call) const {
    WorkloadCall whole{.collective = call.collective,
                       .groups = families_.family_of(group_->members),
                       .tensors = call.tensors,
                       .op = call.op,
                       .premultiplies = call.premultiplies,
                       .root = call.root,
                       .in_place = call.in_place};
    if (!traits_of(call.collective).blocked()) return whole;
    for (WorkloadCall::Part& tensor : whole.tensors) {
      const std::uint64_t share =
          call.is_share ? tensor.count : (tensor.count + group_->size - 1) / group_->size;
      if (!call.is_share && share * group_->size != tensor.count && !job_.has_rounded())
        job_.assume("The members' shares of a buffer were uneven, and are replayed as even ones.");
      tensor.count = std::min(share, ~std::uint64_t{0} >> 24) * group_->size;
    }
    return whole;
  }

  void count_exchange(const MemberRecords& member, std::uint32_t place,
                      std::span<const MemberAmounts> amounts) {
    if (summarise_exchange(amounts, group_->size).most == 0)
      return job_.ranks[member.rank].skip("the call moves no data");
    tally(member, place,
          buckets_.add_exchange(workload_call(call_at(member, place)), amounts, group_->size));
  }

  /// A sender and its receiver both record a transfer. The one that recorded more is counted.
  void count_transfers(const std::vector<MemberRecords>& members) {
    const auto ends_of = [](const MemberRecords& member, const RankCall& call) {
      const RankGroup& group = *member.group;
      // A guess that makes a rank its own peer has put it in the peer's place.
      const bool is_swapped = group.is_guessed && call.root == group.position;
      const std::pair ends(is_swapped ? (call.root + 1) % group.size : group.position, call.root);
      return call.transfer == RankCall::Transfer::kSend ? ends : std::pair(ends.second, ends.first);
    };
    std::map<std::pair<int, int>, std::int64_t> surplus_of_sends;
    for (const MemberRecords& member : members) {
      for (const std::uint32_t place : member.transfers) {
        const RankCall& call = call_at(member, place);
        surplus_of_sends[ends_of(member, call)] +=
            call.transfer == RankCall::Transfer::kSend ? 1 : -1;
      }
    }
    const bool wraps =
        group_->size > 2 || std::ranges::all_of(members, [&](const MemberRecords& member) {
          return only_swaps(member);
        });
    for (const MemberRecords& member : members) {
      for (const std::uint32_t place : member.transfers) {
        const RankCall& call = call_at(member, place);
        const auto [source, target] = ends_of(member, call);
        if ((surplus_of_sends[{source, target}] >= 0) !=
            (call.transfer == RankCall::Transfer::kSend))
          continue;
        if (call.root >= group_->size || call.tensors[0].count == 0) {
          job_.ranks[member.rank].skip(call.root >= group_->size
                                           ? "the root or peer is not in the group"
                                           : "the call moves no data");
          continue;
        }
        WorkloadCall permute = workload_call(call);
        permute.root = wraps ? (target - source + group_->size) % group_->size : target - source;
        tally(member, place, buckets_.add(std::move(permute)), source);
      }
    }
  }

  /// Two members that always send and receive together make one call of it, unlike a pipeline.
  bool only_swaps(const MemberRecords& member) const {
    const std::vector<std::uint32_t>& places = member.transfers;
    for (std::size_t index = 0; index < places.size(); index += 2) {
      if (index + 1 == places.size() || places[index + 1] != places[index] + 1 ||
          call_at(member, places[index]).transfer == call_at(member, places[index + 1]).transfer)
        return false;
    }
    return true;
  }

  void tally(const MemberRecords& member, std::uint32_t place, std::uint32_t call, int source = 0) {
    const std::uint64_t key = derive(derive(derive(0, call), group_->members), source);
    const auto [found, is_new] = tally_by_digest_.try_emplace(key, result.tallies.size());
    if (is_new) result.tallies.push_back({call, group_->members, source, member.rank});
    ++result.tallies[found->second].times;
    result.counted[member.rank][place] = found->second;
  }

  JobTrace& job_;
  const GroupFamilies& families_;
  CallBuckets& buckets_;
  const RankGroup* group_ = nullptr;  ///< The one that is being counted, as some member has it.
  std::unordered_map<std::uint64_t, std::uint32_t> tally_by_digest_;
};

}  // namespace

GroupCalls count_group_calls(JobTrace& job, const GroupFamilies& families, CallBuckets& buckets) {
  std::map<std::pair<int, std::uint64_t>, std::vector<MemberRecords>> groups;
  for (std::size_t index = 0; index < job.ranks.size(); ++index) {
    const RankTrace& rank = job.ranks[index];
    std::vector<MemberRecords> records(rank.groups.size());
    for (std::uint32_t place = 0; place < rank.order.size(); ++place) {
      if (rank.order[place] == kNoCall) continue;
      const RankCall& call = job.call(rank.order[place]);
      MemberRecords& own = records[call.group];
      own.rank = index;
      own.group = &rank.groups[call.group];
      (call.transfer == RankCall::Transfer::kNo ? own.collectives : own.transfers).push_back(place);
    }
    for (MemberRecords& own : records)
      if (own.group != nullptr)
        groups[{own.group->members, own.group->name}].push_back(std::move(own));
  }
  CallCounter counter(job, families, buckets);
  for (auto& [group, members] : groups) counter.count(members);
  return std::move(counter.result);
}

}  // namespace collbench::traces
