#include "verify/run/error_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace collbench {
namespace {

constexpr std::size_t kMostTallies = 32;
constexpr std::size_t kErrorsKeptOfEach = 8;

}  // namespace

void ErrorLog::add(const DataError& error) {
  wrong_ranks_.insert(error.rank);
  auto tally = std::ranges::find_if(tallies_, [&](const ErrorTally& known) {
    return known.kind == error.kind && known.source_rank == error.source_rank;
  });
  if (tally == tallies_.end()) {
    if (tallies_.size() == kMostTallies) return;
    tally = tallies_.insert(tally, {error.kind, error.source_rank});
  }
  if (tally->errors++ < kErrorsKeptOfEach) errors_.push_back(error);
  const auto place = std::ranges::lower_bound(tally->ranks, error.rank);
  if (place == tally->ranks.end() || *place != error.rank) tally->ranks.insert(place, error.rank);
}

void ErrorLog::add(std::span<const Findings> by_rank) {
  std::set<int> groups_with_changes;
  for (const Findings& findings : by_rank) {
    for (const DataError& change : findings.earlier_changes) {
      wrong_calls_.insert(change.call);
      add(change);
      groups_with_changes.insert(program_.partition->places[change.rank].group);
    }
  }
  for (int rank = 0; rank < std::ssize(by_rank); ++rank) {
    const Findings& findings = by_rank[rank];
    // A rank that was sent a changed input is not to blame for its output.
    if (groups_with_changes.contains(program_.partition->places[rank].group)) continue;
    wrong_calls_.insert(findings.wrong_calls.begin(), findings.wrong_calls.end());
    for (const DataError& error : findings.errors) add(error);
    if (findings.rounding) merge(rounding_, *findings.rounding);
  }
  for (std::size_t i = 0; i < program_.instructions.size(); ++i) {
    if (program_.instructions[i].replicated_elements == 0) continue;
    for (const Group& ranks : program_.instructions[i].partition->groups)
      compare_replicas(i, ranks, by_rank);
  }
}

void ErrorLog::compare_replicas(std::size_t instruction, const Group& ranks,
                                std::span<const Findings> by_rank) {
  const auto digests_of = [&](int rank) {
    const auto& all = by_rank[rank].digests;
    return instruction < all.size() ? std::span(all[instruction]) : std::span<const Digest>();
  };
  const auto elements =
      static_cast<std::int64_t>(program_.instructions[instruction].replicated_elements);
  // A rank that reports too few has not examined its outputs either, and fails for that.
  std::size_t calls = digests_of(ranks.front()).size();
  for (const int rank : ranks) calls = std::min(calls, digests_of(rank).size());
  for (std::size_t call = 0; call < calls; ++call) {
    const auto hash_of = [&](int rank) { return digests_of(rank)[call].hash; };
    std::map<std::uint64_t, std::size_t> votes;
    for (const int rank : ranks) ++votes[hash_of(rank)];
    const std::uint64_t round = digests_of(ranks.front())[call].round;
    // A result that is out of bounds has a better description already.
    if (votes.size() == 1 || !wrong_calls_.insert(round).second) continue;
    const int usual = std::ranges::max(ranks, {}, [&](int rank) { return votes[hash_of(rank)]; });
    const bool has_majority = 2 * votes[hash_of(usual)] > ranks.size();
    for (const int rank : ranks) {
      if (hash_of(rank) == hash_of(usual)) continue;
      add({.rank = rank,
           .host = hosts_[rank],
           .kind = ErrorKind::kReplicasDiffer,
           .call = round,
           .buffer = "output",
           .last_index = elements - 1,
           .wrong = 1,
           .expected = fmt::format("the same bits as rank {}", usual),
           .actual = "other bits",
           .message = fmt::format("rank {} on {}: the result is within the bound, but its bits are "
                                  "not rank {}'s{} (call {})",
                                  rank, hosts_[rank], usual,
                                  has_majority ? "" : "; either may be at fault", round),
           .instruction = instruction});
    }
  }
}

void ErrorLog::write_to(Result& result) const {
  result.calls_wrong = wrong_calls();
  result.errors = errors_;
  result.error_tallies = tallies_;
  result.rounding = rounding_;
}

}  // namespace collbench
