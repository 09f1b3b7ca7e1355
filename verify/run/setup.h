#pragma once

// What a report says of a run before its first case.

#include "transports/launch/process_context.h"
#include "verify/plan/case.h"
#include "verify/plan/settings.h"
#include "verify/run/inventory.h"

namespace collbench {

/// What is known before any other process has been heard from.
Setup initial_setup(const Launch& launch, const Settings& settings,
                    std::vector<std::string> command);

void complete_setup(Setup& setup, const ProcessContext& process,
                    std::span<const RankInventory> entries, std::span<const Case> cases);

}  // namespace collbench
