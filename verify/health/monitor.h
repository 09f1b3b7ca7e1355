#pragma once

#include <limits>

#include "verify/health/stage_runner.h"

namespace collbench {

/// Tests a stage's units again and again, and puts what it sees into `evidence.monitoring`. Wrong
/// data goes to the stage's search, and soon ends the monitoring.
class Monitor {
 public:
  /// The stage has a threshold. All arguments must outlive this.
  Monitor(PairStage& stage, Duration length, StageRunner& runner, HealthEvidence& evidence);

  /// For between the tests of other stages. It takes the stage's own rounds, and tests the
  /// neighbours if that is due.
  void check_if_due();
  /// Takes the time that is left, and some overtime to see an episode end.
  void run();

 private:
  bool goes_on() const;
  PairRound take(const TimedRound& round);
  void follow_up(const PairRound& slow);
  PairRound slow_among(const PairRound& pairs, bool are_neighbours);
  PairRound follow_up_of(const PairRound& slow) const;
  void test_and_follow_up(const PairRound& pairs, bool are_neighbours);
  void test_neighbours();

  PairStage& stage_;
  StageRunner& runner_;
  HealthEvidence& evidence_;
  Monitoring& seen_;
  TransferPlan plan_;
  int near_ = 0;  ///< The next round of neighbours.
  int rounds_to_go_ = std::numeric_limits<int>::max();
  Duration last_test_ = {};
};

}  // namespace collbench
