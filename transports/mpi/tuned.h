#pragma once

// The algorithms of Open MPI's `tuned` component.

#include <functional>
#include <string>

#include "base/text.h"
#include "transports/algorithms.h"
#include "transports/call/call.h"

namespace collbench::mpi {

constexpr const char* kRulesFile = "OMPI_MCA_coll_tuned_dynamic_rules_filename";

/// A communicator that `make` creates keeps the algorithm for life. Older ones are unchanged.
/// Ask `why_unused` whether it took effect.
void with_algorithm(const Algorithm& algorithm, const std::function<void()>& make);

/// Where Open MPI would refuse the algorithm, or silently run another; otherwise empty.
std::string why_unused(const Algorithm& algorithm, const Call& call);

/// One if this process cannot read the rules file that it was given. Open MPI itself says nothing.
Words rules_file_warnings();

}  // namespace collbench::mpi
