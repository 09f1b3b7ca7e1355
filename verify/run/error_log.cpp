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
      groups_with_changes.insert(case_.partition->places[change.rank].group);
    }
  }
  for (int rank = 0; rank < std::ssize(by_rank); ++rank) {
    const Findings& findings = by_rank[rank];
    // A rank that was sent a changed input is not to blame for its output.
    if (groups_with_changes.contains(case_.partition->places[rank].group)) continue;
    wrong_calls_.insert(findings.wrong_calls.begin(), findings.wrong_calls.end());
    for (const DataError& error : findings.errors) add(error);
    if (!findings.rounding) continue;
    if (!rounding_) rounding_.emplace();
    rounding_->largest_error = std::max(rounding_->largest_error, findings.rounding->largest_error);
    rounding_->bound = std::max(rounding_->bound, findings.rounding->bound);
    compare_repeats(rank, findings.digests);
  }
  if (case_.collective != Collective::kAllReduce) return;
  for (const Group& ranks : case_.partition->groups) compare_replicas(ranks, by_rank);
}

void ErrorLog::compare_repeats(int rank, std::span<const Digest> digests) {
  last_hashes_.resize(hosts_.size());
  for (const auto& [round, hash] : digests) {
    if (round % 2 == 1)
      rounding_->repeatable = rounding_->repeatable.value_or(true) && hash == last_hashes_[rank];
    last_hashes_[rank] = hash;
  }
}

void ErrorLog::compare_replicas(const Group& ranks, std::span<const Findings> by_rank) {
  // A rank that reports too few has not examined its outputs either, and fails for that.
  const auto digests_of = [&](int rank) { return by_rank[rank].digests.size(); };
  const std::size_t calls = digests_of(std::ranges::min(ranks, {}, digests_of));
  for (std::size_t call = 0; call < calls; ++call) {
    const auto hash_of = [&](int rank) { return by_rank[rank].digests[call].hash; };
    std::map<std::uint64_t, std::size_t> votes;
    for (const int rank : ranks) ++votes[hash_of(rank)];
    const std::uint64_t round = by_rank[ranks.front()].digests[call].round;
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
           .last_index = static_cast<std::int64_t>(case_.count) - 1,
           .wrong = 1,
           .expected = fmt::format("the same bits as rank {}", usual),
           .actual = "other bits",
           .message = fmt::format("rank {} on {}: the result is within the bound, but its bits are "
                                  "not rank {}'s{} (call {})",
                                  rank, hosts_[rank], usual,
                                  has_majority ? "" : "; either may be at fault", round)});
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
