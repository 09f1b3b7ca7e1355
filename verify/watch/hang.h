#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "reports/records/verdict.h"
#include "verify/watch/heartbeat.h"

namespace collbench {

/// What is known of one process when a run has stalled.
struct Attendance {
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
  std::chrono::nanoseconds progress;  ///< --timeout
  std::chrono::nanoseconds start;     ///< --init-timeout
};

enum class Stall : std::uint8_t { kNone, kHang, kSlowStart };

/// Whether the ranks that are present have run out of time. While one connects, any other may be
/// waiting for it, so only those that connect are held to a deadline.
Stall stall_of(std::span<const Attendance> processes, Timeouts timeouts);

/// Says who is holding a run up, as the present process `observer` sees it. `hosts` is by rank, and
/// empty if they are not known yet.
Interruption explain_hang(std::span<const Attendance> processes, int observer,
                          std::span<const std::string> hosts, std::chrono::nanoseconds timeout);

/// The same for a slow start, which is an error and has no suspect.
Interruption explain_slow_start(std::span<const Attendance> processes, int observer,
                                std::span<const std::string> hosts,
                                std::chrono::nanoseconds timeout);

}  // namespace collbench
