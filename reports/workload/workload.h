#pragma once

// A job's collectives as plain values, as a trace or a workload file gives them.

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernels/elements/data_type.h"
#include "kernels/elements/op.h"
#include "reports/records/workload_summary.h"
#include "transports/call/collective.h"

namespace collbench {

/// Groups of global ranks that make a call at the same time. They share no rank, and need not hold
/// every rank. Each lists its members in the order of their positions.
using SiblingGroups = std::vector<std::vector<int>>;

/// One call that each of some sibling groups makes.
struct WorkloadCall {
  struct Part {
    DataType dtype = DataType::kFloat32;
    std::uint64_t count = 0;  ///< Elements in the larger of a member's two buffers.

    auto operator<=>(const Part&) const = default;
  };

  Collective collective = Collective::kBarrier;
  std::size_t groups = 0;  ///< Indexes `Workload::groups`.
  /// None for a barrier, and several for a coalesced call. With a matrix only the type counts.
  std::vector<Part> tensors = {};
  Op op = Op::kSum;
  bool premultiplies = false;  ///< With `op` a sum.
  int root = 0;                ///< A position in the group.
  bool in_place = false;
  /// Sends and receives are a permute, with these positions as source and target.
  std::vector<std::pair<int, int>> pairs = {};
  /// An uneven all_to_all is an all_to_all_v, with the elements that each member sends to each
  /// here, row by row.
  std::vector<std::uint64_t> matrix = {};

  auto operator<=>(const WorkloadCall&) const = default;
};

struct Workload {
  int ranks = 0;
  std::vector<SiblingGroups> groups = {};
  std::vector<WorkloadCall> calls = {};  ///< All differ, and `order` names each at least once.
  /// Indexes into `calls`, in the order in which the job made them. A call's weight is the number
  /// of times that it stands here, and its place in the trace is its index here plus one.
  std::vector<std::uint32_t> order = {};
  /// Where each step begins in `order`, ascending. A step ends where the next begins, and the last
  /// at the end. With none, all of `order` is one step. A step may have no call.
  std::vector<std::size_t> step_starts = {};
  std::vector<NotReplayed> not_replayed = {};
  /// What the trace does not hold and what was assumed for it, and any bucketing: a sentence each.
  /// They name no host and no path.
  std::vector<std::string> assumptions = {};

  /// The parts of `order`; at least one.
  std::vector<std::span<const std::uint32_t>> steps() const {
    std::vector<std::span<const std::uint32_t>> parts;
    std::size_t start = 0;
    for (std::size_t next = 1; next < step_starts.size(); start = step_starts[next++])
      parts.push_back(std::span(order).subspan(start, step_starts[next] - start));
    parts.push_back(std::span(order).subspan(start));
    return parts;
  }
};

}  // namespace collbench
