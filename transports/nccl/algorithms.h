#pragma once

// NCCL's algorithms, named ALGORITHM[:PROTOCOL[:CTAS]].
//
// LL128 is never named, as that would skip NCCL's test of whether the path is safe for it. NCCL may
// still choose it for a name that has no protocol.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "transports/algorithms.h"

namespace collbench::nccl {

/// The option that names a built copy of NCCL's example tuner plugin.
constexpr const char* kTunerOption = "nccl-tuner";

std::vector<Algorithm> all_algorithms();

/// Throws a UsageError if any of the user's settings would override a forced algorithm.
void refuse_overriding_settings();

/// NCCL_ALGO and NCCL_PROTO, for these collectives alone. NCCL reads them for each communicator.
std::map<std::string, std::string> variables_for(std::span<const Algorithm> algorithms);
std::optional<int> ctas_of(const Algorithm& algorithm);

RuleScope scope_of(const Algorithm& algorithm, const AlgorithmControl::Options& options);
SettingsFile settings_for(const SettingsRequest& request);

}  // namespace collbench::nccl
