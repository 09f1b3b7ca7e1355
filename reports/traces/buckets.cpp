#include "reports/traces/buckets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/errors.h"
#include "base/hash.h"

namespace collbench::traces {
namespace {

constexpr std::size_t kMostExactSizes = 256;
constexpr std::size_t kMostCellsOfOneCall = 1 << 20;
constexpr std::size_t kMostCells = 1 << 23;

std::uint64_t bucket_of(std::uint64_t amount, int per_doubling) {
  return static_cast<std::uint64_t>(std::log2(static_cast<double>(amount) + 1) * per_doubling);
}

std::uint64_t digest_without_sizes(const WorkloadCall& call) {
  std::uint64_t digest = derive(0, call.groups);
  for (const int part : {static_cast<int>(call.collective), static_cast<int>(call.op), call.root,
                         static_cast<int>(call.premultiplies), static_cast<int>(call.in_place)})
    digest = derive(digest, part);
  for (const WorkloadCall::Part& tensor : call.tensors)
    digest = derive(digest, static_cast<std::uint64_t>(tensor.dtype));
  return digest;
}

}  // namespace

std::uint32_t CallBuckets::add(WorkloadCall call) {
  std::uint64_t digest = 0;
  std::uint64_t total = 0;
  for (const WorkloadCall::Part& tensor : call.tensors) {
    digest = derive(digest, tensor.count);
    total += tensor.count;
  }
  return place(std::move(call), digest, bucket_of(total, 16), kMostExactSizes);
}

std::uint32_t CallBuckets::add_exchange(WorkloadCall call, std::span<const MemberAmounts> members,
                                        int size) {
  const ExchangeSummary summary = summarise_exchange(members, size);
  const std::size_t cells = static_cast<std::size_t>(size) * size;
  if (summary.is_even || summary.is_nearly_even || cells > kMostCellsOfOneCall ||
      cells_ + cells > kMostCells) {
    if (!summary.is_even && summary.is_nearly_even) {
      job_.assume(
          "Only one member's totals of an uneven all_to_all are known. They are nearly equal, so "
          "it is replayed as an even one.");
    } else if (!summary.is_even) {
      job_.assume(
          "The splits of all_to_all are too many to hold, so uneven calls are replayed as "
          "even ones of their mean size.");
    }
    call.collective = Collective::kAllToAll;
    call.tensors[0].count = (summary.mean + size - 1) / size * size;
    return add(std::move(call));
  }
  if (std::ssize(members) < size) {
    job_.assume(
        "Some members of an uneven all_to_all have no trace, so they are assumed to send as "
        "the others do.");
  }
  const std::size_t known = entries_.size();
  const std::uint64_t bucket =
      derive(bucket_of(summary.mean, 16), bucket_of(summary.most / summary.mean, 1));
  const std::uint32_t number = place(std::move(call), summary.digest, bucket,
                                     std::min(kMostExactSizes, kMostCellsOfOneCall / cells));
  if (number == known && stand_in(number) == number) {
    entries_.back().call.matrix = exchange_matrix(members, size);
    cells_ += cells;
  }
  return number;
}

std::uint32_t CallBuckets::place(WorkloadCall call, std::uint64_t digest, std::uint64_t bucket,
                                 std::size_t most_exact) {
  Variants& variants = variants_[digest_without_sizes(call)];
  const bool is_bucketed = !variants.by_bucket.empty();
  const auto [found, is_new] = is_bucketed
                                   ? variants.by_bucket.try_emplace(bucket, entries_.size())
                                   : variants.by_digest.try_emplace(digest, entries_.size());
  const std::uint32_t number = found->second;
  if (!is_new) return number;
  if (number == kMostDistinctRecords)
    throw UsageError("the trace is over the limit of {} different calls. Record fewer steps",
                     number);
  const Collective collective = call.collective;
  entries_.push_back({std::move(call), bucket, number});
  variants.numbers.push_back(number);
  if (is_bucketed || variants.numbers.size() <= most_exact) return number;

  for (const std::uint32_t each : variants.numbers) {
    Distinct& entry = entries_[each];
    entry.stand_in = variants.by_bucket.try_emplace(entry.bucket, each).first->second;
    if (entry.stand_in != each) cells_ -= std::exchange(entry.call.matrix, {}).size();
  }
  job_.assume(
      fmt::format("The sizes of {} are too many to run each, so they are bucketed: one call of the "
                  "trace stands "
                  "for all whose size is within 5% of its own.",
                  name_of(collective)));
  return number;
}

}  // namespace collbench::traces
