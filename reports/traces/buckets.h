#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "reports/traces/exchanges.h"
#include "reports/traces/job_trace.h"

namespace collbench::traces {

/// Numbers a job's distinct calls. Where a call comes in very many sizes, the first that was seen
/// of each narrow range stands for the others. Here a call's `groups` is its family of siblings.
class CallBuckets {
 public:
  explicit CallBuckets(JobTrace& job) : job_(job) {}

  std::uint32_t add(WorkloadCall call);
  /// An all_to_all, even or not, in a group of `size`. There must be data in it.
  std::uint32_t add_exchange(WorkloadCall call, std::span<const MemberAmounts> members, int size);

  /// The number of the call that stands for this one. It is final once all have been added.
  std::uint32_t stand_in(std::uint32_t number) const { return entries_[number].stand_in; }
  const WorkloadCall& call(std::uint32_t number) const { return entries_[number].call; }

 private:
  struct Distinct {
    WorkloadCall call;
    std::uint64_t bucket = 0;
    std::uint32_t stand_in = 0;
  };
  /// Calls that differ only in their sizes.
  struct Variants {
    std::unordered_map<std::uint64_t, std::uint32_t> by_digest;
    std::vector<std::uint32_t> numbers;
    std::unordered_map<std::uint64_t, std::uint32_t> by_bucket;  ///< Empty while they are few.
  };

  /// A call that is new stands last in `entries_`.
  std::uint32_t place(WorkloadCall call, std::uint64_t digest, std::uint64_t bucket,
                      std::size_t most_exact);

  JobTrace& job_;
  std::deque<Distinct> entries_;
  std::unordered_map<std::uint64_t, Variants> variants_;
  std::size_t cells_ = 0;
};

}  // namespace collbench::traces
