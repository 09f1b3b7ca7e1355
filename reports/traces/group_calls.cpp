#include "reports/traces/group_calls.h"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/hash.h"
#include "reports/traces/transfers.h"

namespace collbench::traces {
namespace {

/// One member's record of a call.
struct CallRecord {
  const MemberRecords* member = nullptr;
  std::uint32_t place = 0;
};
using CallRecords = std::vector<CallRecord>;
using TimesBySignature = std::unordered_map<std::uint64_t, std::uint64_t>;

/// A job that hung may well have a few calls on which its members differ, even its first.
constexpr std::uint64_t kMostDifferencesOfHang = 2;

class CallCounter {
 public:
  CallCounter(JobTrace& job, const GroupFamilies& families, CallBuckets& buckets)
      : job_(job), families_(families), buckets_(buckets) {
    for (const RankTrace& rank : job.ranks) result.counted.emplace_back(rank.order.size(), kNoCall);
  }

  GroupCalls result;

  void count(std::vector<MemberRecords>& members) {
    group_ = members.front().group;
    std::ranges::stable_sort(members, std::greater(),
                             [](const MemberRecords& member) { return member.collectives.size(); });
    const auto is_numbered = [&](const MemberRecords& member) {
      return job_.ranks[member.rank].numbers.size() == job_.ranks[member.rank].order.size();
    };
    const auto has_lost = [&](const MemberRecords& member) {
      return job_.ranks[member.rank].lost_calls > 0;
    };
    members_ = members;
    has_windows_ =
        std::ranges::all_of(members, is_numbered) && std::ranges::any_of(members, has_lost);
    match_transfers(
        members, job_,
        {[this](const MemberRecords& member, std::uint32_t place, auto amounts) {
           count_exchange({&member, place}, amounts);
         },
         [this](const MemberRecords& member, std::uint32_t place, int source, int shift) {
           count_permute({&member, place}, source, shift);
         }});
    find_differences();
    for_each_collective([this](const CallRecords& records) { count_collective(records); });
  }

 private:
  RankTrace& rank_of(const CallRecord& record) const { return job_.ranks[record.member->rank]; }
  const RankCall& call_of(const CallRecord& record) const {
    return job_.call(rank_of(record).order[record.place]);
  }

  /// Lines up the members' records by their order, or by their numbers if the members hold
  /// different windows of a ring. The record of the member with the most calls stands first.
  void for_each_collective(const std::function<void(const CallRecords&)>& visit) const {
    if (!has_windows_) {
      CallRecords records;
      for (std::size_t index = 0; index < members_.front().collectives.size(); ++index) {
        records.clear();
        for (const MemberRecords& member : members_) {
          if (index >= member.collectives.size()) break;
          records.push_back({&member, member.collectives[index]});
        }
        visit(records);
      }
      return;
    }
    std::map<std::pair<std::uint64_t, std::uint64_t>, CallRecords> by_number;
    for (const MemberRecords& member : members_) {
      // The parts of a coalesced call share a number.
      std::unordered_map<std::uint64_t, std::uint64_t> parts;
      for (const std::uint32_t place : member.collectives) {
        const std::uint64_t number = job_.ranks[member.rank].numbers[place];
        by_number[{number, parts[number]++}].push_back({&member, place});
      }
    }
    for (const auto& [number, records] : by_number) visit(records);
  }

  /// What every member's record of a call has in common.
  std::uint64_t signature_of(const CallRecord& record) const {
    const RankCall& call = call_of(record);
    std::uint64_t digest = 0;
    for (const int part : {static_cast<int>(call.collective), static_cast<int>(call.op),
                           static_cast<int>(call.premultiplies), call.root})
      digest = derive(digest, part);
    for (const auto& [dtype, count] : call.tensors) {
      digest = derive(derive(digest, static_cast<std::uint64_t>(dtype)),
                      job_.has_rounded() ? rounded_count(count) : count);
    }
    return digest;
  }

  /// Leaves the order aside, as one torn line puts a member's later records out of step.
  void find_differences() {
    differences_.clear();
    if (members_.size() == 1) return;
    TimesBySignature first;
    for_each_collective([&](const CallRecords& records) {
      ++first[signature_of(records.front())];
      for (const CallRecord& record : std::span(records).subspan(1))
        ++differences_[record.member->rank][signature_of(record)];
    });
    for (auto& [rank, own] : differences_) {
      std::uint64_t alike = 0;
      std::uint64_t unlike = 0;
      for (auto& [signature, times] : own) {
        const std::uint64_t shared = std::min(times, first[signature]);
        alike += shared;
        unlike += times -= shared;
      }
      if (!job_.is_surely_one_job && unlike > kMostDifferencesOfHang &&
          (group_->is_guessed ? alike == 0 : unlike > alike)) {
        refuse_different_jobs(job_.ranks[members_.front().rank], job_.ranks[rank],
                              "members of one group made different calls");
      }
    }
  }

  /// The records of the call that most members made, or none if there is a tie.
  CallRecords majority_of(const CallRecords& records) {
    if (records.size() == 1) return records;
    const std::uint64_t first = signature_of(records.front());
    std::map<std::uint64_t, CallRecords> sides;
    for (const CallRecord& record : records) {
      const std::uint64_t signature = signature_of(record);
      if (signature != first && !has_windows_) {
        std::uint64_t& unexplained = differences_[record.member->rank][signature];
        if (unexplained == 0) continue;
        --unexplained;
      }
      sides[signature].push_back(record);
    }
    const auto votes = [](const auto& side) { return side.second.size(); };
    CallRecords& most = std::ranges::max_element(sides, {}, votes)->second;
    if (std::ranges::count(sides, most.size(), votes) > 1) return {};
    if (sides.size() > 1)
      job_.assume(
          "The members of a group recorded different calls, as in a hang, so the call that most of "
          "them made is replayed.");
    return std::move(most);
  }

  void count_collective(const CallRecords& all) {
    const CallRecords records = majority_of(all);
    if (records.empty())
      return rank_of(all.front()).skip("the members of a group recorded different calls");
    const CallRecord& first = records.front();
    const RankCall& call = call_of(first);
    if (call.collective != Collective::kAllToAllV)
      return tally(first, buckets_.add(workload_call(call)));
    std::vector<MemberAmounts> amounts;
    for (const CallRecord& record : has_windows_ ? records : all) {
      // Without numbers, each member's k-th all_to_all is the same call.
      const CallRecord& model = has_windows_ ? record : first;
      const std::size_t index = model.member->group->exchanges.index_at(model.place);
      const RankGroup& own = *record.member->group;
      if (index < own.exchanges.size())
        amounts.push_back(own.exchanges.amounts(index, own.position));
    }
    count_exchange(first, amounts);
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

  void count_exchange(const CallRecord& record, std::span<const MemberAmounts> amounts) {
    if (summarise_exchange(amounts, group_->size).most == 0)
      return rank_of(record).skip("the call moves no data");
    WorkloadCall call = workload_call(
        {.collective = Collective::kAllToAllV, .tensors = {{call_of(record).tensors[0].dtype, 0}}});
    tally(record, buckets_.add_exchange(std::move(call), amounts, group_->size));
  }

  void count_permute(const CallRecord& record, int source, int shift) {
    WorkloadCall call = workload_call(call_of(record));
    if (call.tensors[0].count == 0) return rank_of(record).skip("the call moves no data");
    call.root = shift;
    tally(record, buckets_.add(std::move(call)), source);
  }

  void tally(const CallRecord& record, std::uint32_t call, int source = 0) {
    const std::size_t rank = record.member->rank;
    const std::uint64_t key = derive(derive(derive(0, call), group_->members), source);
    const auto [found, is_new] = tally_by_digest_.try_emplace(key, result.tallies.size());
    if (is_new) result.tallies.push_back({call, group_->members, source, rank});
    ++result.tallies[found->second].times;
    result.counted[rank][record.place] = found->second;
  }

  JobTrace& job_;
  const GroupFamilies& families_;
  CallBuckets& buckets_;
  const RankGroup* group_ = nullptr;  ///< The one that is being counted, as some member has it.
  std::span<const MemberRecords> members_;
  bool has_windows_ = false;
  /// By rank: the calls that it recorded more often than the first member did.
  std::map<std::size_t, TimesBySignature> differences_;
  std::unordered_map<std::uint64_t, std::uint32_t> tally_by_digest_;
};

}  // namespace

GroupCalls count_group_calls(JobTrace& job, const GroupFamilies& families, CallBuckets& buckets) {
  std::map<std::pair<int, std::uint64_t>, std::vector<MemberRecords>> groups;
  for (std::size_t index = 0; index < job.ranks.size(); ++index) {
    RankTrace& rank = job.ranks[index];
    std::vector<MemberRecords> records(rank.groups.size());
    for (std::uint32_t place = 0; place < rank.order.size(); ++place) {
      const RankCall& call = job.call(rank.order[place]);
      if (call.root >= rank.groups[call.group].size) {
        rank.skip("the root or peer is not in the group");
        continue;
      }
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
