#pragma once

// What the sends and receives of one group were, decided from all of its members' records at once.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "reports/traces/exchanges.h"
#include "reports/traces/job_trace.h"

namespace collbench::traces {

/// What one rank recorded in one group, as places in its order.
struct MemberRecords {
  std::size_t rank = 0;
  const RankGroup* group = nullptr;
  std::vector<std::uint32_t> collectives = {};
  std::vector<std::uint32_t> transfers = {};
};

/// Each is given one record that stands for the call: a member and a place in its order.
struct TransferReceivers {
  std::function<void(const MemberRecords&, std::uint32_t, std::span<const MemberAmounts>)> exchange;
  std::function<void(const MemberRecords&, std::uint32_t, int source, int shift)> permute;
};

/// Tells of each transfer once, though both of its ends record it: as part of an all_to_all, or
/// else as a permute. What it cannot place it counts as not replayed.
void match_transfers(std::span<const MemberRecords> members, JobTrace& job,
                     const TransferReceivers& receivers);

}  // namespace collbench::traces
