#include "verify/health/health_judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "reports/records/statistics.h"

namespace collbench {

Group ranks_of(const std::vector<Unit>& units, UnitPair pair) {
  Group ranks = units[pair.first].ranks;
  ranks.insert(ranks.end(), units[pair.second].ranks.begin(), units[pair.second].ranks.end());
  return ranks;
}

HealthJudge::HealthJudge(std::span<const std::string> hosts, const Case& probe, HealthTerms terms)
    : hosts_(hosts),
      probe_(probe),
      terms_(std::move(terms)),
      by_host_(parse_groups("node", hosts)) {
  for (const Group& ranks : by_host_) {
    const auto idle = terms_.idle_gpus.find(hosts_[ranks.front()]);
    if (idle == terms_.idle_gpus.end() || !terms_.times_count) continue;
    suspects_.doubt(fmt::format("{} on {} sat idle; start a rank for each, as with -g, hide "
                                "them with CUDA_VISIBLE_DEVICES, or pass --device cpu",
                                counted(idle->second, "GPU"), idle->first),
                    ranks);
  }
}

void HealthJudge::account_for(const Result& result) {
  if (result.status == Status::kSlow && suspects_.suspects() == 0)
    suspects_.blame_nobody(result.id + ": " + result.reason, Verdict::kSlow);
  if (result.status != Status::kWrong || suspects_.has_wrong_data()) return;
  const DataError& first = result.errors.front();
  const std::string reason =
      fmt::format("{}, in the whole job but not in its parts", first.message);
  const auto is_alone = [&](const ErrorTally& tally) {
    return tally.ranks == std::vector{first.rank} && !tally.source_rank;
  };
  if (std::ranges::all_of(result.error_tallies, is_alone))
    return suspects_.blame(Suspect::Kind::kRank, {first.rank}, UnitStatus::kWrong, reason);
  suspects_.blame_nobody(reason);
}

double HealthJudge::busbw_of(double time_us, std::size_t ranks) const {
  return static_cast<double>(probe_.bytes) / time_us / 1e3 *
         probe_.bus_factor(static_cast<int>(ranks));
}

SpeedCriteria HealthJudge::criteria_for(std::size_t ranks) const {
  if (!terms_.times_count || ranks == 1) return {HUGE_VAL};
  SpeedCriteria criteria{tolerance(), probe_.terms.max_latency_us, terms_.all_pairs};
  if (const auto busbw = probe_.terms.min_busbw_gb_s)
    criteria.slowest_us =
        std::min(criteria.slowest_us.value_or(HUGE_VAL), busbw_of(1, ranks) / *busbw);
  return criteria;
}

const Group& HealthJudge::host_of(int rank) const {
  return *std::ranges::find(by_host_, hosts_[rank],
                            [&](const Group& ranks) { return hosts_[ranks.front()]; });
}

std::string HealthJudge::evidence(const TestRecord& record, UnitStatus status,
                                  const std::optional<SlowThreshold>& threshold,
                                  std::size_t ranks) const {
  if (status == UnitStatus::kWrong)
    return fmt::format("gave wrong data in {} of {}", record.wrong,
                       counted(record.tests(), "test"));
  return fmt::format("is slow: {:.3g} GB/s against a typical {:.3g}, over {}",
                     busbw_of(median_of(record.times_us), ranks),
                     busbw_of(threshold->typical_us, ranks),
                     counted(record.times_us.size(), "test"));
}

void HealthJudge::close_stage(const std::string& name, std::size_t ranks,
                              const std::optional<SlowThreshold>& threshold) {
  if (!threshold || ranks == 1 || !terms_.times_count) return;
  const Health::Stage& stage = health_.stages.emplace_back(
      Health::Stage{name, probe_.bytes, static_cast<int>(ranks), threshold->typical_us,
                    busbw_of(threshold->typical_us, ranks), threshold->margin});
  const auto slow_all_over = [&](const std::string& against) {
    suspects_.blame_nobody(fmt::format("stage {} is slow all over: {:.3g} GB/s ({:.4g} us), {}",
                                       name, stage.busbw_gb_s, stage.time_us, against),
                           Verdict::kSlow);
  };
  if (const std::optional<double> limit = criteria_for(ranks).slowest_us) {
    has_standard_ = true;
    health_.applied.insert(probe_.terms.limits.begin(), probe_.terms.limits.end());
    if (stage.time_us > *limit) slow_all_over("outside the limit");
  } else if (name == "pairs" && stage.margin > std::max(1.0, 5 * tolerance())) {
    suspects_.blame_nobody(
        fmt::format("the times are so noisy that a pair {:.0f}% slower would not stand out",
                    100 * stage.margin),
        Verdict::kInconclusive);
  }
  for (const Health::Stage& old : terms_.baseline) {
    if (old.name != name || old.bytes != stage.bytes || old.ranks != stage.ranks) continue;
    has_standard_ = true;
    health_.applied.insert(kBaselineDemand);
    if (stage.time_us >
        old.time_us * (1 + std::max(tolerance(), std::min(stage.margin, old.margin))))
      slow_all_over(fmt::format("against the baseline's {:.3g} GB/s", old.busbw_gb_s));
  }
}

void HealthJudge::blame_units(const std::vector<Unit>& units, Suspect::Kind kind,
                              const PairSearch& search, std::size_t ranks) {
  std::vector<TestRecord> totals(units.size());
  for (const auto& [pair, record] : search.records()) {
    for (TestRecord* const total : {&totals[pair.first], &totals[pair.second]}) {
      total->wrong += record.wrong;
      total->times_us.insert(total->times_us.end(), record.times_us.begin(), record.times_us.end());
    }
  }
  std::vector<std::string> doubtful;
  Group in_doubt;
  for (std::size_t i = 0; i < units.size(); ++i) {
    const UnitStatus status = search.assessment().units[i];
    if (status > UnitStatus::kGood)
      suspects_.blame(
          kind, kind == Suspect::Kind::kHost ? host_of(units[i].ranks.front()) : units[i].ranks,
          status,
          units[i].name + " " + evidence(totals[i], status, search.assessment().threshold, ranks));
    if (status != UnitStatus::kDoubtful) continue;
    doubtful.push_back(units[i].name);
    in_doubt.push_back(units[i].ranks.front());
  }
  if (!doubtful.empty())
    suspects_.doubt("too little time or too much noise to judge " + listed(doubtful), in_doubt);
}

void HealthJudge::blame_units_and_links(const std::vector<Unit>& units, Suspect::Kind kind,
                                        const PairSearch& search) {
  const Assessment& found = search.assessment();
  const std::size_t ranks = 2 * units.front().ranks.size();
  blame_units(units, kind, search, ranks);
  for (const auto& [pair, status] : found.links) {
    const TestRecord& record = search.records().at(pair);
    const std::string link =
        fmt::format("the link between {} and {}", units[pair.first].name, units[pair.second].name);
    const UnitStatus sure = record.wrong > 0 ? UnitStatus::kWrong : status;
    if (sure != UnitStatus::kDoubtful) {
      suspects_.blame(Suspect::Kind::kLink, ranks_of(units, pair), sure,
                      link + " " + evidence(record, sure, found.threshold, ranks));
      continue;
    }
    suspects_.doubt("too little time or too much noise to judge " + link, ranks_of(units, pair));
  }
}

void HealthJudge::close_pairs(const std::vector<Unit>& units, Suspect::Kind kind,
                              const PairSearch& search) {
  const Assessment& found = search.assessment();
  const std::size_t ranks = 2 * units.front().ranks.size();
  for (const Unit& unit : units) health_.members.push_back(unit.name);
  for (const auto& [pair, record] : search.records()) {
    const double time = record.times_us.empty() ? 0 : median_of(record.times_us);
    const Status outcome = record.wrong > 0                               ? Status::kWrong
                           : search.assessment().threshold->is_slow(time) ? Status::kSlow
                                                                          : Status::kPass;
    health_.pairs.push_back({pair.first, pair.second, time, time > 0 ? busbw_of(time, ranks) : 0,
                             record.tests(), outcome});
  }
  close_stage("pairs", ranks, found.threshold);
  if (units.size() == 2 && !has_standard_ && terms_.times_count)
    suspects_.blame_nobody(
        fmt::format("two {}s are too few to compare speeds; give --min-busbw or --baseline",
                    name_of(kind)),
        Verdict::kInconclusive);
  if (const auto& fast = found.fast_outlier; fast && terms_.times_count) {
    suspects_.blame_nobody(
        fmt::format(
            "most pairs take over twice as long as {} with {}, so the typical one is no standard",
            units[fast->first].name, units[fast->second].name),
        Verdict::kInconclusive);
  }
  if (terms_.all_pairs && search.records().size() < pairs_possible())
    suspects_.doubt("too little time for --all-pairs; raise --budget", {});
}

std::size_t HealthJudge::pairs_possible() const {
  return health_.members.size() * (health_.members.size() - 1) / 2;
}

Health HealthJudge::so_far() const {
  Health health = health_;
  suspects_.write_to(health);
  return health;
}

Health HealthJudge::conclude() {
  if (!terms_.times_count)
    suspects_.blame_nobody("ranks share a GPU, so their speeds say nothing",
                           Verdict::kInconclusive);
  if (!terms_.baseline.empty() && !health_.applied.contains(kBaselineDemand))
    suspects_.blame_nobody("the baseline has no stage with as many ranks in a group",
                           Verdict::kInconclusive);

  Health health = so_far();
  for (const Group& ranks : by_host_) {
    if (!suspects_.is_in_question(hosts_[ranks.front()]))
      health.good_hosts.push_back(hosts_[ranks.front()]);
  }
  if (!suspects_.is_empty()) return health;
  const auto pairs = std::ranges::find(health.stages, "pairs", &Health::Stage::name);
  health.verdict = Verdict::kPass;
  health.summary = fmt::format(
      "{} passed, and none is over {:.0f}% slower than the typical {:.3g} GB/s; {} of {} tried{}",
      counted(health.members.size(), by_host_.size() == 1 ? "rank" : "host"), 100 * pairs->margin,
      pairs->busbw_gb_s, health.pairs.size(), counted(pairs_possible(), "pair"),
      has_standard_ ? "" : "; no limit or baseline");
  return health;
}

}  // namespace collbench
