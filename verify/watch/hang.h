#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "reports/records/verdict.h"
#include "verify/watch/pulse.h"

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
  std::vector<Whereabouts> ranks = {};  ///< If it is present.
};

/// Says who is holding a run up, as the present process `observer` sees it. `hosts` is by rank, and
/// empty if they are not known yet.
Interruption explain_hang(std::span<const Attendance> processes, int observer,
                          std::span<const std::string> hosts, std::chrono::nanoseconds timeout);

}  // namespace collbench
