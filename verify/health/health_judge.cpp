#include "verify/health/health_judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "reports/records/statistics.h"
#include "verify/health/findings.h"

namespace collbench {
namespace {

class HealthJudge {
 public:
  HealthJudge(const HealthRequest& request, const HealthEvidence& evidence)
      : request_(request), terms_(request.terms), evidence_(evidence) {
    health_.rounds = evidence.rounds;
    // It comes first, as a host that was slow in the search too is best described as flapping.
    judge_flaps(findings_);
    for (const GroupStage& stage : evidence.groups) {
      if (stage.name == "host") judge_groups(stage);
    }
    for (const PairStage& stage : evidence.pairs) {
      if (stage.transfers) blame_pairs(stage, findings_);
    }
    for (const PairStage& stage : evidence.pairs) {
      if (!stage.transfers) judge_reductions(stage);
    }
    for (const GroupStage& stage : evidence.groups) {
      if (stage.name != "host") judge_groups(stage);
    }
    judge_transfers(findings_);
  }

  Health so_far() && {
    suspects_.write_to(health_);
    return std::move(health_);
  }

  Health conclude(std::span<const Result> whole_job) && {
    const Grouping by_host = parse_groups("node", request_.hosts);
    for (const Result& result : request_.hosts.size() > 1 ? whole_job : std::span<const Result>())
      account_for(result);
    for (const Group& ranks : by_host) doubt_idle_gpus(ranks);
    if (const std::string reason = why_no_verdict(); !reason.empty())
      suspects_.blame_nobody(reason, Verdict::kInconclusive);
    // A suspect cancels the later stages, and has already decided the verdict.
    for (const Limit& limit : terms_.stage_limits) {
      if (!suspects_.suspects().empty()) health_.applied.insert(limit.text);
    }
    for (const Group& ranks : by_host) {
      if (!suspects_.is_in_question(request_.hosts[ranks.front()]))
        health_.good_hosts.push_back(request_.hosts[ranks.front()]);
    }
    if (suspects_.is_empty()) pass(by_host.size());
    return std::move(*this).so_far();
  }

 private:
  /// A fault from before the search that no stage has explained clears no host.
  void account_for(const Result& result) {
    if (result.status == Status::kSlow && suspects_.suspects().empty())
      suspects_.blame_nobody(result.id + ": " + result.reason, Verdict::kSlow);
    if (result.status != Status::kWrong || suspects_.has_wrong_data()) return;
    const DataError& first = result.errors.front();
    const std::string reason =
        fmt::format("{}, in the whole job but not in its parts", first.message);
    const auto is_alone = [&](const ErrorTally& tally) {
      return tally.ranks == std::vector{first.rank} && !tally.source_rank;
    };
    if (std::ranges::all_of(result.error_tallies, is_alone))
      return suspects_.blame({Suspect::Kind::kRank, {first.rank}, {}, reason}, UnitStatus::kWrong);
    suspects_.blame_nobody(reason);
  }

  void doubt_idle_gpus(const Group& ranks) {
    const auto idle = terms_.idle_gpus.find(request_.hosts[ranks.front()]);
    if (idle == terms_.idle_gpus.end() || !terms_.times_count) return;
    suspects_.doubt(fmt::format("{} on {} sat idle; start a rank for each, as with -g, hide "
                                "them with CUDA_VISIBLE_DEVICES, or pass --device cpu",
                                counted(idle->second, "GPU"), idle->first),
                    ranks);
  }

  std::string why_no_verdict() const {
    if (request_.hosts.size() == 1) return "one rank crosses no link";
    if (!terms_.times_count) return "ranks share a GPU, so their speeds say nothing";
    if (evidence_.pairs.empty()) return "too few sound hosts to test any pair";
    if (!terms_.baseline.empty() && !health_.applied.contains(kBaselineDemand))
      return "the baseline has no stage with as many ranks in a group";
    if (!health_.resolution) return "too little time to compare any speeds";
    if (terms_.all_pairs && pairs_tried().size() < pairs_possible())
      return "too little time for --all-pairs; raise --budget";
    if (terms_.keeps_testing &&
        !(evidence_.monitoring && evidence_.monitoring->deep.rounds() >= 4 * kSlowTests))
      return "too little time was left to watch for flapping; raise --duration";
    return "";
  }

  /// Records a stage, and holds its typical time against the limits and the baseline. Returns the
  /// time beyond which they call it slow, if there is one.
  std::optional<double> close_stage(const std::string& name, std::size_t ranks,
                                    const std::optional<SlowThreshold>& threshold) {
    if (!threshold || ranks == 1 || !terms_.times_count) return std::nullopt;
    const Health::Stage& stage = health_.stages.emplace_back(
        Health::Stage{name, request_.probe.bytes, static_cast<int>(ranks), threshold->typical_us,
                      request_.busbw_of(threshold->typical_us, ranks),
                      std::max(request_.tolerance(), std::expm1(kStageSigmas * threshold->noise))});
    std::optional<double> standard;
    const auto hold_against = [&](double slowest_us, const std::string& what) {
      has_standard_ = true;
      standard = std::min(standard.value_or(slowest_us), slowest_us);
      if (stage.time_us <= slowest_us) return;
      suspects_.blame_nobody(fmt::format("stage {} is slow all over: {:.3g} GB/s ({:.4g} us), {}",
                                         name, stage.busbw_gb_s, stage.time_us, what),
                             Verdict::kSlow);
    };
    if (const auto [slowest_us, texts] = request_.limit_for(name, ranks); slowest_us) {
      health_.applied.insert(texts.begin(), texts.end());
      hold_against(*slowest_us, "outside the limit");
    }
    for (const Health::Stage& old : terms_.baseline) {
      if (old.name != name || old.bytes != stage.bytes || old.ranks != stage.ranks) continue;
      health_.applied.insert(kBaselineDemand);
      hold_against(
          old.time_us * (1 + std::max(request_.tolerance(), std::min(stage.margin, old.margin))),
          fmt::format("against the baseline's {:.3g} GB/s", old.busbw_gb_s));
    }
    return standard;
  }

  std::string evidence_against(const GroupStage& stage, std::size_t group) const {
    const TestRecord& record = stage.found.records[group];
    if (record.wrong > 0)
      return fmt::format("gave wrong data in {} of {}", record.wrong,
                         counted(record.tests(), "test"));
    return fmt::format("is slow: {:.3g} GB/s against a typical {:.3g}, over {}",
                       request_.busbw_of(median_of(record.times_us), stage.ranks),
                       request_.busbw_of(stage.found.threshold->typical_us, stage.ranks),
                       counted(record.tests(), "test"));
  }

  void judge_groups(const GroupStage& stage) {
    const std::vector<UnitStatus>& statuses = stage.found.statuses;
    close_stage(stage.name, stage.ranks, stage.found.threshold);
    if (std::ranges::count(statuses, UnitStatus::kDoubtful) > 0)
      suspects_.blame_nobody("too little time for stage " + stage.name, Verdict::kInconclusive);
    if (stage.is_wrong_everywhere())
      return suspects_.blame_nobody("wrong data inside most hosts, so suspect the library");
    for (std::size_t group = 0; group < statuses.size(); ++group) {
      if (!is_bad(statuses[group])) continue;
      const Group& ranks = stage.groups[group];
      const std::string evidence = evidence_against(stage, group);
      const auto is_on_rail = [&](const Suspect& suspect) {
        return std::ranges::includes(ranks, suspect.ranks);
      };
      if (stage.recovered.contains(group)) {
        suspects_.doubt(fmt::format("stage {} was slow for a moment on {}; run again", stage.name,
                                    numbered("rank", ranks)),
                        ranks);
      } else if (stage.name == "host") {
        suspects_.blame({Suspect::Kind::kHost,
                         ranks,
                         {},
                         fmt::format("{}, on its own, {}", request_.hosts[ranks[0]], evidence)},
                        statuses[group]);
      } else if (stage.name == "job") {
        suspects_.blame_nobody("wrong data in the whole job, but in none of its parts");
      } else if (std::ranges::none_of(suspects_.suspects(), is_on_rail)) {
        suspects_.blame(
            {Suspect::Kind::kLink, ranks, {}, fmt::format("rail {} {}", group, evidence)},
            statuses[group]);
      }
    }
  }

  void judge_reductions(const PairStage& stage) {
    blame_pairs(stage, findings_);
    const std::size_t ranks = 2 * stage.lanes();
    const std::optional<SlowThreshold>& threshold = stage.found().threshold;
    hold_wiring_to_limit(stage);
    if (stage.first_turn != nullptr || stage.name == "rail") return;
    record_pairs(stage);
    const std::optional<double> standard = close_stage(stage.name, ranks, threshold);
    if (stage.units.size() > 2 || !threshold || !terms_.times_count) return;
    // With no fleet to compare with, only a limit or a baseline would show a slow host.
    const double resolution = standard ? std::max(1 - threshold->typical_us / *standard, 0.0) : 1;
    health_.resolution = std::max(health_.resolution.value_or(0), resolution);
    if (standard && resolution <= 2 * request_.tolerance()) return;
    suspects_.blame_nobody(
        fmt::format("two {}s are too few to compare speeds; give --baseline, or a --min-busbw "
                    "within {:.3g}% of their {:.3g} GB/s",
                    name_of(stage.kind), std::min(200 * request_.tolerance(), 100.0),
                    request_.busbw_of(threshold->typical_us, ranks)),
        Verdict::kInconclusive);
  }

  // The wiring excuses a pair that is slower than others, but not one that is outside the limit.
  void hold_wiring_to_limit(const PairStage& stage) {
    const auto limit = request_.limit_for(stage.name, 2 * stage.lanes()).slowest_us;
    for (const UnitPair& pair : limit ? stage.found().wiring : PairRound{}) {
      const auto is_slow = [&](int unit) {
        return suspects_.is_slow(stage.kind, stage.units[unit].ranks);
      };
      if (is_slow(pair.first) || is_slow(pair.second)) continue;
      if (std::ranges::min(stage.search.records().links.at(pair).times_us) <= *limit) continue;
      suspects_.doubt(fmt::format("{} with {} is outside the limit", stage.units[pair.first].name,
                                  stage.units[pair.second].name),
                      lanes_of(stage.units, pair), Verdict::kSlow);
    }
  }

  void record_pairs(const PairStage& stage) {
    std::vector<int> members;
    for (const Unit& unit : stage.units) {
      const auto [entry, is_new] = members_.try_emplace(unit.name, members_.size());
      if (is_new) health_.members.push_back(unit.name);
      members.push_back(entry->second);
    }
    for (const auto& [pair, record] : stage.search.records().links) {
      const double time = record.times_us.empty() ? 0 : median_of(record.times_us);
      const Group ranks = lanes_of(stage.units, pair);
      const bool is_slow = suspects_.is_slow(Suspect::Kind::kLink, ranks) ||
                           suspects_.is_slow(stage.kind, stage.units[pair.first].ranks) ||
                           suspects_.is_slow(stage.kind, stage.units[pair.second].ranks);
      const auto [a, b] = std::minmax(members[pair.first], members[pair.second]);
      health_.pairs.push_back({a, b, time, time > 0 ? request_.busbw_of(time, ranks.size()) : 0,
                               record.tests(),
                               record.wrong > 0 ? Status::kWrong
                               : is_slow        ? Status::kSlow
                                                : Status::kPass});
    }
  }

  /// By their first ranks, the pairs whose own link was judged.
  std::set<UnitPair> pairs_tried() const {
    std::set<UnitPair> tried;
    for (const PairStage& stage : evidence_.pairs) {
      if (!stage.transfers || (stage.name != "pairs" && stage.name != "across")) continue;
      const auto key = [&](UnitPair pair) -> UnitPair {
        return std::minmax(stage.units[pair.first].ranks[0], stage.units[pair.second].ranks[0]);
      };
      for (const auto& [pair, record] : stage.search.records().links) tried.insert(key(pair));
      for (const UnitPair& pair : terms_.all_pairs ? PairRound{} : stage.found().wiring)
        tried.erase(key(pair));
    }
    return tried;
  }

  std::size_t pairs_possible() const { return members_.size() * (members_.size() - 1) / 2; }

  void pass(std::size_t hosts) {
    health_.verdict = Verdict::kPass;
    health_.summary = fmt::format(
        "{} passed, and one that had lost {:.0f}% of its bandwidth would have been reported; {} of "
        "{} tried{}",
        counted(members_.size(), hosts == 1 ? "rank" : "host"),
        std::ceil(100 * health_.resolution.value()), pairs_tried().size(),
        counted(pairs_possible(), "pair"), has_standard_ ? "" : "; no limit or baseline");
  }

  const HealthRequest& request_;
  const HealthTerms& terms_;
  const HealthEvidence& evidence_;
  HealthFindings findings_{request_, evidence_};
  Health& health_ = findings_.health;
  SuspectList& suspects_ = findings_.suspects;
  std::map<std::string, int> members_;
  bool has_standard_ = false;
};

}  // namespace

Health findings_so_far(const HealthRequest& request, const HealthEvidence& evidence) {
  return HealthJudge(request, evidence).so_far();
}

Health judge_health(const HealthRequest& request, const HealthEvidence& evidence,
                    std::span<const Result> whole_job) {
  return HealthJudge(request, evidence).conclude(whole_job);
}

}  // namespace collbench
