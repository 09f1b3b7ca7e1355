#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "transports/communicator.h"
#include "transports/groups/groups.h"

namespace collbench::xla {

/// What StableHLO cannot say, and what it says with another collective.
Support stablehlo_support(const Call& call);

/// The elements of a call's buffer. A barrier's has one.
std::size_t elements_in(const Call& call, Extent extent);

/// One program that makes all the calls, in each of these groups of replicas.
///
/// For each call it takes the input and then the output, which is donated for the result. In place
/// there is only the output, and a barrier has only an input. All of them are flat, so that no
/// device chooses another order for their elements.
std::string stablehlo_program(std::span<const Call* const> calls, const Grouping& groups);

}  // namespace collbench::xla
