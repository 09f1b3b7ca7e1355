#pragma once

#include <span>
#include <string>

#include "reports/records/verdict.h"
#include "transports/launch/launch.h"

namespace collbench {

/// Says who is at fault when control messages from the processes `senders` to this one fail their
/// checksums. `hosts` is by rank, and empty if they are not known yet.
Interruption explain_damage(std::span<const int> senders, const Launch& launch,
                            std::span<const std::string> hosts);

}  // namespace collbench
