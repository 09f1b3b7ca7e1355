#include "verify/health/stage_runner.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <set>
#include "reports/records/statistics.h"

namespace collbench {
namespace {

constexpr std::uint64_t kSmallestTransfer = 8;

std::size_t commonest_size(const Grouping& groups) {
  std::map<std::size_t, int> counts;
  for (const Group& group : groups) ++counts[group.size()];
  return std::ranges::max_element(
             counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); })
      ->first;
}

Grouping groups_of(const std::vector<Unit>& units, std::span<const UnitPair> pairs) {
  Grouping groups(pairs.size());
  std::ranges::transform(pairs, groups.begin(),
                         [&](UnitPair pair) { return lanes_of(units, pair); });
  return groups;
}

}  // namespace

std::vector<Measurement> StageRunner::run(const HealthRound& round) {
  ++evidence_.rounds;
  return runner_.run(round);
}

void StageRunner::note_length(Duration since) {
  latest_.push_back(elapsed() - since);
  if (latest_.size() > 3) latest_.pop_front();
}

int StageRunner::rounds_left() const {
  const Duration longest = std::max(std::ranges::max(latest_), Duration(1));
  return static_cast<int>(std::clamp<std::int64_t>((end_ - elapsed()) / longest, 0, 1 << 30));
}

SpeedCriteria StageRunner::all_reduce_criteria(const std::string& stage, std::size_t ranks,
                                               bool is_gross) const {
  if (!request_.terms.times_count || ranks == 1) return {HUGE_VAL};
  return {std::max(request_.tolerance(), is_gross ? kGrossTolerance : 0),
          request_.limit_for(stage, ranks).slowest_us};
}

const GroupStage& StageRunner::compare_groups(const std::string& name, Grouping groups) {
  const std::size_t ranks = commonest_size(groups);
  GroupComparison found(groups.size(),
                        all_reduce_criteria(name, ranks, request_.terms.ranks_share_cpus));
  while (found.needs_round() && rounds_left() > 0) {
    const Duration start = elapsed();
    std::vector<Measurement> measurements = run({groups});
    note_length(start);
    std::vector<double> alike;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (groups[i].size() == ranks) alike.push_back(measurements[i].time_us);
    }
    const double typical = median_of(alike);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (groups[i].size() != ranks) measurements[i].time_us = typical;
    }
    found.add(measurements);
    // Where a single group is held against nothing, one long round is enough.
    if (groups.size() == 1 && !found.criteria.slowest_us && request_.terms.baseline.empty() &&
        40 * (elapsed() - start) > request_.terms.length)
      found.judge();
    between_tests();
  }
  return evidence_.groups.emplace_back(GroupStage{name, std::move(groups), ranks, found});
}

void StageRunner::recheck(GroupStage& stage) {
  std::set<std::size_t> fast;
  for (std::size_t group = 0; group < stage.groups.size(); ++group) {
    if (stage.found.statuses[group] == UnitStatus::kSlow) fast.insert(group);
  }
  for (int round = 0; round < 2 && !fast.empty(); ++round) {
    if (rounds_left() == 0) return;
    const std::vector<Measurement> measurements = run({stage.groups});
    std::erase_if(fast, [&](std::size_t group) {
      return stage.found.threshold->is_slow(measurements[group].time_us);
    });
  }
  stage.recovered = fast;
}

StageRunner::BothWays StageRunner::test(const std::vector<Unit>& units, const PairRound& pairs,
                                        const std::optional<TransferPlan>& plan, bool is_kept) {
  const Duration start = elapsed();
  BothWays both;
  if (!plan) both[0] = run({groups_of(units, pairs)});
  // Pairs that are far apart in the round go together, as they are least likely to share an uplink.
  const std::size_t parts = plan ? (pairs.size() - 1) / plan->most_pairs + 1 : 0;
  for (std::size_t part = 0; part < parts; ++part) {
    PairRound some;
    for (std::size_t i = part; i < pairs.size(); i += parts) some.push_back(pairs[i]);
    HealthRound round{groups_of(units, some), plan->bytes, plan->samples, false, is_kept};
    round.takes_median = request_.terms.ranks_share_cpus && units.front().lanes.size() > 1;
    for (std::vector<Measurement>& way : both) {
      way.resize(pairs.size());
      const std::vector<Measurement> measurements = run(round);
      for (std::size_t i = 0; i < some.size(); ++i) way[part + i * parts] = measurements[i];
      round.is_reversed = true;
    }
  }
  note_length(start);
  return both;
}

std::vector<FlapDetector::Test> StageRunner::tests_of(const PairRound& pairs,
                                                      const BothWays& both) {
  std::vector<FlapDetector::Test> tests(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i)
    tests[i] = {pairs[i], both[0][i].time_us, both[1][i].time_us};
  return tests;
}

void StageRunner::take_steps(PairStage& stage, std::initializer_list<PairSearch::Step> steps) {
  for (const PairSearch::Step step : steps) {
    stage.search.begin(step);
    for (PairRound pairs; !(pairs = stage.search.next(rounds_left())).empty();) {
      const Duration from = elapsed();
      const BothWays both = test(stage.units, pairs, stage.transfers);
      stage.search.add(both[0], both[1]);
      if (request_.terms.keeps_testing && stage.transfers)
        stage.unwatched.push_back(
            {tests_of(pairs, both), step == PairSearch::Step::kNeighbours, {from, elapsed()}});
      between_tests();
    }
  }
}

PairStage& StageRunner::reduce_in_pairs(const std::string& name, Suspect::Kind kind,
                                        const UnitClass& alike) {
  const SpeedCriteria criteria =
      all_reduce_criteria(name, 2 * alike.units.front().lanes.size(), !request_.terms.has_gpus);
  PairStage& stage = evidence_.pairs.emplace_back(PairStage{
      name, kind, alike.units, 1, {alike.layout, criteria, false, kSlowTests}, std::nullopt});
  take_steps(stage, {PairSearch::Step::kNeighbours, PairSearch::Step::kRetests});
  return stage;
}

TransferPlan StageRunner::plan_transfers(const UnitClass& alike) {
  const std::uint64_t largest = request_.terms.largest_transfer;
  TransferPlan plan{std::min<std::uint64_t>(largest, 256 << 10)};
  HealthRound round{groups_of(alike.units, alike.layout.neighbours(0)), kSmallestTransfer, 5};
  if (round.groups.empty() || rounds_left() == 0) return plan;
  const std::vector<Measurement> empty = run(round);
  std::vector<double> times(empty.size());
  std::ranges::transform(empty, times.begin(), &Measurement::time_us);
  std::ranges::sort(times);
  plan.latency_us = times[(times.size() - 1) / 2];
  // A check takes some hundreds of transfers. Longer ones than these would show no more.
  const double target_us =
      std::min(std::chrono::duration<double, std::micro>(request_.terms.length).count() / 400, 6e4);
  round.samples = 2;
  for (int pilots = 0; pilots < 4 && rounds_left() > 0; ++pilots) {
    round.one_way_bytes = plan.bytes;
    const std::vector<Measurement> full = run(round);
    for (std::size_t i = 0; i < full.size(); ++i)
      times[i] = std::max(full[i].time_us - empty[i].time_us, 1.0);
    // A round takes as long as its slowest pair.
    std::ranges::sort(times);
    const double pace = std::max(times[(times.size() - 1) / 2], times.back() / 3);
    const double scale = std::min(target_us / pace, 64.0);
    plan.bytes = std::clamp(static_cast<std::uint64_t>(static_cast<double>(plan.bytes) * scale),
                            std::min<std::uint64_t>(largest, 64 << 10), largest) /
                 kSmallestTransfer * kSmallestTransfer;
    const double longest = std::ranges::max(full, {}, &Measurement::time_us).time_us *
                           static_cast<double>(plan.bytes) /
                           static_cast<double>(round.one_way_bytes);
    plan.samples = static_cast<int>(std::clamp(3 * target_us / longest, 3.0, 8.0));
    if (plan.bytes < 4 * round.one_way_bytes) break;
  }
  return plan;
}

/// Says whether there is a better plan, and time for it.
bool StageRunner::improve(TransferPlan& plan, const PairStage& stage, Duration took) const {
  const SlowThreshold& threshold = stage.found().threshold.value();
  const std::size_t at_once = std::min(plan.most_pairs, stage.units.size() / 2);
  const double quick = threshold.typical_us / (1 + request_.tolerance());
  if (stage.search.alone_us().value_or(quick) < quick && at_once > 1) {
    plan.most_pairs = std::max<std::size_t>(at_once / 3, 1);
  } else if (2 * plan.bytes <= request_.terms.largest_transfer &&
             (stage.hosts_in_unit > 1 || 10 * plan.latency_us > threshold.typical_us)) {
    plan.bytes *= 2;
  } else {
    plan.samples *= 2;
  }
  // It takes about twice as long, and the retests and later stages need as much again.
  return elapsed() + 4 * took < request_.terms.length;
}

PairStage& StageRunner::transfer_in_pairs(const std::string& name, Suspect::Kind kind,
                                          const UnitClass& alike,
                                          std::optional<TransferPlan> plan) {
  using enum PairSearch::Step;
  const HealthTerms& terms = request_.terms;
  const bool is_switch = kind == Suspect::Kind::kSwitch || alike.hosts_in_unit > 1;
  const bool is_judged = terms.times_count && alike.units.size() > 2;
  double tolerance = std::max(request_.tolerance(), alike.hosts_in_unit > 1 ? kUplinkTolerance : 0);
  // Between ranks of one host, the CPUs do all the copying.
  if (kind == Suspect::Kind::kRank && terms.ranks_share_cpus && !terms.tolerance)
    tolerance = kGrossTolerance;
  if (!is_judged) tolerance = HUGE_VAL;
  if (!plan) plan = plan_transfers(alike);
  const int fewest_tests = !is_judged ? 4 : is_switch ? 12 : 24;
  for (int attempt = 0;; ++attempt) {
    const Duration start = elapsed();
    PairStage& stage = evidence_.pairs.emplace_back(
        PairStage{name, kind, alike.units, alike.hosts_in_unit,
                  PairSearch(alike.layout, {tolerance}, true, fewest_tests), plan});
    take_steps(stage, {kNeighbours});
    if (!is_switch && alike.units.size() > 3) take_steps(stage, {kAlone});
    const bool is_coarse = is_judged && stage.found().threshold &&
                           stage.resolution() > wanted_resolution(stage, request_.tolerance());
    const bool has_wrong_data = std::ranges::any_of(stage.found().ports, &PortAssessment::wrong);
    if (is_coarse && !has_wrong_data && tolerance < kGrossTolerance && attempt < 2 &&
        improve(*plan, stage, elapsed() - start)) {
      evidence_.pairs.pop_back();
      continue;
    }
    if (is_coarse && terms.ranks_share_cpus)
      stage.search.set_tolerance(std::max(tolerance, kGrossTolerance));
    take_steps(stage, {kRetests});
    return stage;
  }
}

}  // namespace collbench
