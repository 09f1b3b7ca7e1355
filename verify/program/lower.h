#pragma once

#include "verify/plan/case.h"
#include "verify/program/program.h"

namespace collbench {

/// One rank's program for a case. It costs O(members), and on rank 0 O(ranks).
Program lower(const Case& item, int rank, bool is_outline = false, bool passes_shapes = false);

/// Adds a collective to the end of a program, with the fault and the tolerance of `terms`. Every
/// rank adds the same ones, whether it is in a group or not.
void append(Program& program, const CollectiveSpec& spec,
            const std::shared_ptr<const Partition>& partition, const Terms& terms = {});

}  // namespace collbench
