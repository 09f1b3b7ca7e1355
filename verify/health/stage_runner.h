#pragma once

#include <array>
#include <deque>
#include <initializer_list>
#include <string>
#include <vector>

#include <functional>
#include "verify/health/evidence.h"
#include "verify/health/round_runner.h"

namespace collbench {

/// Runs the rounds that a stage's search asks for, as far as the time allows.
class StageRunner {
 public:
  /// All three must outlive this.
  StageRunner(const HealthRequest& request, RoundRunner& runner, HealthEvidence& evidence)
      : request_(request), runner_(runner), evidence_(evidence) {}

  const GroupStage& compare_groups(const std::string& name, Grouping groups);
  /// Marks the groups that had been slow, and are now fast twice.
  void recheck(GroupStage& stage);

  /// Runs all_reduce between neighbours, and retests what is in doubt.
  PairStage& reduce_in_pairs(const std::string& name, Suspect::Kind kind, const UnitClass& alike);

  /// The same with one-way transfers. It measures again, and better, while the resolution is too
  /// coarse. With no `plan`, it finds the size at which a transfer takes its share of the time.
  PairStage& transfer_in_pairs(const std::string& name, Suspect::Kind kind, const UnitClass& alike,
                               std::optional<TransferPlan> plan);

  void take_steps(PairStage& stage, std::initializer_list<PairSearch::Step> steps);

  /// The forward measurements and those of the way back, which an all_reduce does not have.
  using BothWays = std::array<std::vector<Measurement>, 2>;
  BothWays test(const std::vector<Unit>& units, const PairRound& pairs,
                const std::optional<TransferPlan>& plan, bool is_kept = true);
  static std::vector<FlapDetector::Test> tests_of(const PairRound& pairs, const BothWays& both);

  /// How many more tests there is time for, if they are as long as the latest.
  int rounds_left() const;
  void extend(Duration more) { end_ += more; }
  Duration elapsed() const { return runner_.elapsed(); }

  /// It runs after each test of a stage.
  std::function<void()> between_tests = [] {};

 private:
  std::vector<Measurement> run(const HealthRound& round);
  void note_length(Duration since);
  SpeedCriteria all_reduce_criteria(const std::string& stage, std::size_t ranks,
                                    bool is_gross) const;
  TransferPlan plan_transfers(const UnitClass& alike);
  bool improve(TransferPlan& plan, const PairStage& stage, Duration took) const;

  const HealthRequest& request_;
  RoundRunner& runner_;
  HealthEvidence& evidence_;
  Duration end_ = request_.terms.length;
  std::deque<Duration> latest_ = {{}};
};

}  // namespace collbench
