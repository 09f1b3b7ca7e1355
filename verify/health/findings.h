#pragma once

// The parts of the judge. Each reads the evidence, and adds to one record.

#include <string>

#include "verify/health/evidence.h"
#include "verify/health/suspect_list.h"

namespace collbench {

struct HealthFindings {
  const HealthRequest& request;
  const HealthEvidence& evidence;
  Health health = {};
  SuspectList suspects{request.hosts};
};

/// "switch s1", or for an unnamed one its hosts.
std::string title_of(const Unit& unit, Suspect::Kind kind, std::span<const std::string> hosts);

/// As in Suspect::direction.
inline std::string direction_of(bool sends_slowly, bool receives_slowly) {
  return !receives_slowly ? "send" : sends_slowly ? "both" : "receive";
}

inline std::string direction_text(const std::string& direction) {
  return direction == "both" ? "to send and receive" : "to " + direction;
}

/// Blames the stage's bad units and links, and doubts those that it could not judge.
void blame_pairs(const PairStage& stage, HealthFindings& findings);

/// Records the one-way stages' figures and the resolution, and doubts what they could not show.
void judge_transfers(HealthFindings& findings);

/// Records the timeline, and blames what was slow again and again.
void judge_flaps(HealthFindings& findings);

}  // namespace collbench
