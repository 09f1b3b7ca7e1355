#pragma once

#include "verify/health/stage_runner.h"

namespace collbench {

/// Tests the stage's units again and again for the time that is left, and puts what it sees into
/// `evidence.flaps`. Wrong data soon ends it, and goes to the stage's search.
void monitor(PairStage& stage, Duration length, StageRunner& runner, HealthEvidence& evidence);

}  // namespace collbench
