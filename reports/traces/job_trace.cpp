#include "reports/traces/job_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/errors.h"
#include "base/hash.h"
#include "base/quantities.h"
#include "base/text.h"

namespace collbench::traces {
namespace {

constexpr std::size_t kMostGroupsOfRank = 1 << 16;
constexpr std::size_t kMostReasons = 32;
constexpr std::size_t kMostExactRecords = 1 << 17;
constexpr std::size_t kMostListedMembers = 1 << 24;

std::uint64_t digest_of(const RankCall& call) {
  std::uint64_t kinds = 0;
  for (const int small : {static_cast<int>(call.collective), static_cast<int>(call.transfer),
                          static_cast<int>(call.op), static_cast<int>(call.is_share),
                          static_cast<int>(call.premultiplies), static_cast<int>(call.in_place)})
    kinds = kinds << 8 | small;
  std::uint64_t digest = derive(derive(derive(0, kinds), call.group), call.root);
  for (const WorkloadCall::Part& tensor : call.tensors)
    digest = derive(digest, tensor.count << 8 | static_cast<std::uint64_t>(tensor.dtype));
  return digest;
}

}  // namespace

std::uint32_t RankTrace::add_group(RankGroup group) {
  if (groups.size() == kMostGroupsOfRank)
    throw UsageError("{} is over the limit of {} groups for a rank", path, kMostGroupsOfRank);
  groups.push_back(std::move(group));
  return groups.size() - 1;
}

void RankTrace::skip(const std::string& reason, std::uint64_t calls) {
  const bool has_room = not_replayed.size() < kMostReasons || not_replayed.contains(reason);
  not_replayed[has_room ? reason : "further names or types that collbench does not know"] += calls;
}

RankTrace& JobTrace::add_rank(const std::string& path) {
  checked_ranks(ranks.size() + 1, path);
  return ranks.emplace_back(RankTrace{.path = path});
}

bool JobTrace::add_call(RankTrace& rank, RankCall call) {
  if (++calls_added_ > kMostTracedCalls) {
    throw UsageError("{} takes the trace over the limit of {} calls. Give fewer ranks' files",
                     rank.path, kMostTracedCalls);
  }
  for (const WorkloadCall::Part& tensor : call.tensors) {
    if (tensor.count > kLargestSize / size_of(tensor.dtype)) {
      rank.skip("a size is over the limit of " + readable_bytes(kLargestSize));
      return false;
    }
  }
  // An empty send or receive may still be part of an all_to_all.
  if (traits_of(call.collective).has_data() && call.collective != Collective::kAllToAllV &&
      call.collective != Collective::kPermute) {
    std::erase_if(call.tensors, [](const WorkloadCall::Part& part) { return part.count == 0; });
    if (call.tensors.empty()) {
      rank.skip("the call moves no data");
      return false;
    }
  }
  rank.order.push_back(index_of(std::move(call)));
  return true;
}

std::uint32_t JobTrace::index_of(RankCall call) {
  std::uint64_t digest = digest_of(call);
  if (calls_.size() >= kMostExactRecords && !call_by_digest_.contains(digest)) {
    for (WorkloadCall::Part& tensor : call.tensors) tensor.count = rounded_count(tensor.count);
    has_rounded_ |= std::exchange(digest, digest_of(call)) != digest_of(call);
  }
  const auto [found, is_new] = call_by_digest_.try_emplace(digest, calls_.size());
  if (is_new) calls_.push_back(std::move(call));
  if (calls_.size() > kMostDistinctRecords) {
    throw UsageError("the trace is over the limit of {} different calls. Record fewer steps",
                     kMostDistinctRecords);
  }
  return found->second;
}

int JobTrace::index_of_members(std::vector<int> members) {
  const auto [found, is_new] = list_indexes_.try_emplace(std::move(members), member_lists_.size());
  if (is_new) {
    spend_on_members(found->first.size());
    member_lists_.push_back(&found->first);
  }
  return found->second;
}

void JobTrace::spend_on_members(std::size_t count) {
  if ((listed_members_ += count) > kMostListedMembers)
    throw UsageError("the trace's groups are over the limit of {} members in all",
                     kMostListedMembers);
}

void JobTrace::assume(std::string_view sentence) {
  if (std::ranges::find(assumptions_, sentence) == assumptions_.end())
    assumptions_.emplace_back(sentence);
}

int checked_ranks(std::uint64_t number, const std::string& path) {
  if (number > kMostTracedRanks)
    throw UsageError("{} is of a job that is over the limit of {} ranks", path, kMostTracedRanks);
  return static_cast<int>(number);
}

std::uint64_t rounded_count(std::uint64_t count) {
  const int dropped = static_cast<int>(std::bit_width(count)) - 6;
  return dropped <= 0 ? count : ((count >> (dropped - 1)) + 1) / 2 << dropped;
}

std::string quoted_name(std::string_view name) {
  std::string text = quote(name);
  std::ranges::replace_if(
      text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

void refuse_different_jobs(const RankTrace& one, const RankTrace& other, std::string_view evidence,
                           std::string_view whole) {
  throw UsageError("{} traces of different jobs or runs: {}. Give the files of one {}",
                   one.path == other.path ? one.path + " holds"
                                          : fmt::format("{} and {} are", one.path, other.path),
                   evidence, whole);
}

}  // namespace collbench::traces
