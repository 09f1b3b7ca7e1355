#pragma once

#include <functional>

#include "transports/control/control.h"

namespace collbench {

/// Runs `body` on `threads` threads of every process, each with a control over all those ranks.
/// The first is the calling thread, and only it uses `processes`. `body` must not throw, as the
/// other ranks would wait for ever.
void run_ranks(Control& processes, int threads, const std::function<void(Control& ranks)>& body);

}  // namespace collbench
