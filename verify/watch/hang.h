#pragma once

// Says who is holding a run up.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "reports/records/verdict.h"
#include "verify/watch/heartbeat.h"

namespace collbench {

/// A job's processes and ranks, and which process is this one.
struct ProcessLayout {
  int process = 0;
  int processes = 1;
  int ranks_per_process = 1;
  std::vector<std::string> hosts = {};  ///< By rank; empty until they are known.

  int first_rank() const { return process * ranks_per_process; }
};

/// What is known of one process when a run has stalled.
struct ProcessStatus {
  enum class State : std::uint8_t {
    kUnknown,  ///< There is no link to it.
    kPresent,
    kSilent,       ///< Its host takes messages, but it does not answer.
    kUnreachable,  ///< Its host takes none.
    kLost,         ///< It has ended.
  };

  State state = State::kUnknown;
  std::vector<RankProgress> ranks = {};  ///< If it is present.
};

struct Timeouts {
  Duration progress;  ///< --timeout
  Duration start;     ///< --init-timeout
};

enum class Stall : std::uint8_t { kNone, kHang, kSlowStart };

/// Whether the ranks that are present have run out of time. While one connects, any other may be
/// waiting for it, so only those that connect are held to a deadline.
Stall stall_of(std::span<const ProcessStatus> processes, Timeouts timeouts);

/// This process must be present.
Interruption explain_hang(const ProcessLayout& layout, std::span<const ProcessStatus> processes,
                          Duration timeout);

/// A slow start is an error, and has no suspect.
Interruption explain_slow_start(const ProcessLayout& layout,
                                std::span<const ProcessStatus> processes, Duration timeout);

/// For processes that have gone or never came. There are none if it is not known which.
Interruption explain_absence(const ProcessLayout& layout, std::span<const int> processes,
                             const std::string& reason);

/// For processes whose control messages to this one failed their checksums.
Interruption explain_damage(const ProcessLayout& layout, std::span<const int> senders);

}  // namespace collbench
