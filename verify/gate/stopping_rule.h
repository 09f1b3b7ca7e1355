#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "reports/compare/compare.h"
#include "verify/gate/launches.h"

namespace collbench {

inline constexpr std::array kGateSides = {"baseline", "candidate"};

struct GateVerdict {
  Report report;
  int signal = 0;
  bool may_have_hung = false;  ///< Of the last launch, whose own report cannot say so.
};

/// Decides when a gate has launched enough. It starts nothing and reads no clock.
class StoppingRule {
 public:
  StoppingRule(Criteria criteria, Duration budget);

  /// Takes a launch, with its times from the gate's start. Each side has one in every two. The
  /// result is empty while the gate should go on.
  std::optional<GateVerdict> add(std::size_t side, Launches::Outcome&& launch, Duration began,
                                 Duration ended);

 private:
  std::optional<Report> after_pair(Duration now);
  Report at_end_of_budget();
  Report judge(double risk);

  Criteria criteria_;
  Duration budget_;
  Duration longest_ = {};
  std::optional<SequentialTest> test_;
  std::array<std::vector<Report>, 2> sides_;
};

}  // namespace collbench
