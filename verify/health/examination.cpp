#include "verify/health/examination.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.h"
#include "reports/records/statistics.h"
#include "reports/records/verdict.h"
#include "verify/health/suspect_list.h"

namespace collbench {
namespace {

/// A host, or one rank.
struct Unit {
  std::string name;
  Group ranks;
};

std::size_t commonest_size(const Grouping& groups) {
  std::map<std::size_t, int> counts;
  for (const Group& group : groups) ++counts[group.size()];
  return std::ranges::max_element(
             counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); })
      ->first;
}

class Examination {
 public:
  Examination(std::span<const std::string> hosts, const Case& probe, const HealthTerms& terms,
              const Instruments& instruments)
      : hosts_(hosts),
        probe_(probe),
        terms_(terms),
        instruments_(instruments),
        by_host_(parse_groups("node", hosts)) {}

  Health run(std::span<const Result> openers) && {
    doubt_idle_gpus();
    if (hosts_.size() == 1) {
      suspects_.blame_nobody("one rank crosses no link", Verdict::kInconclusive);
      return conclude();
    }

    if (by_host_.size() == 1) {
      pair_up("pairs", ranks_as_units(by_host_.front()), Suspect::Kind::kRank);
    } else {
      look_inside_hosts();
      pair_up_hosts();
      follow_rails();
    }
    // One bad host makes the whole job bad, which would take long and be no news.
    if (suspects_.suspects() == 0 && !is_wrong_everywhere_ &&
        contest("job", whole_world(static_cast<int>(hosts_.size()))).records.front().wrong > 0)
      suspects_.blame_nobody("wrong data in the whole job, but in none of its parts");
    for (const Result& opener : openers) account_for(opener);
    return conclude();
  }

 private:
  void doubt_idle_gpus() {
    for (const Group& ranks : by_host_) {
      const auto idle = terms_.idle_gpus.find(hosts_[ranks.front()]);
      if (idle == terms_.idle_gpus.end() || !terms_.times_count) continue;
      suspects_.doubt(fmt::format("{} on {} sat idle; start a rank for each, as with -g, hide "
                                  "them with CUDA_VISIBLE_DEVICES, or pass --device cpu",
                                  counted(idle->second, "GPU"), idle->first),
                      ranks);
    }
  }

  /// A fault that the search has not explained leaves no host cleared.
  void account_for(const Result& opener) {
    if (opener.status == Status::kSlow && suspects_.suspects() == 0)
      suspects_.blame_nobody(opener.id + ": " + opener.reason, Verdict::kSlow);
    if (opener.status != Status::kWrong || suspects_.has_wrong_data()) return;
    const DataError& first = opener.errors.front();
    const std::string reason =
        fmt::format("{}, in the whole job but not in its parts", first.message);
    const auto is_alone = [&](const ErrorTally& tally) {
      return tally.ranks == std::vector{first.rank} && !tally.source_rank;
    };
    if (std::ranges::all_of(opener.error_tallies, is_alone))
      return suspects_.blame(Suspect::Kind::kRank, {first.rank}, UnitStatus::kWrong, reason);
    suspects_.blame_nobody(reason);
  }

  double busbw_of(double time_us, std::size_t ranks) const {
    return static_cast<double>(probe_.bytes) / time_us / 1e3 *
           probe_.bus_factor(static_cast<int>(ranks));
  }

  double tolerance() const { return terms_.tolerance.value_or(Rules{}.tolerance); }

  Rules rules_for(std::size_t ranks) const {
    if (!terms_.times_count || ranks == 1) return {HUGE_VAL};
    Rules rules{tolerance(), probe_.terms.max_latency_us, terms_.all_pairs};
    if (const auto busbw = probe_.terms.min_busbw_gb_s)
      rules.slowest_us = std::min(rules.slowest_us.value_or(HUGE_VAL), busbw_of(1, ranks) / *busbw);
    return rules;
  }

  std::vector<Reading> test(const Grouping& groups) {
    // The budget may end the run in any round.
    if (std::exchange(published_, suspects_.suspects()) < suspects_.suspects())
      instruments_.publish(conclusion());
    ++health_.rounds;
    return instruments_.test(groups);
  }

  std::vector<Unit> ranks_as_units(const Group& ranks) const {
    std::vector<Unit> units;
    for (const int rank : ranks)
      units.push_back({fmt::format("rank {} on {}", rank, hosts_[rank]), {rank}});
    return units;
  }

  const Group& host_of(int rank) const {
    return *std::ranges::find(by_host_, hosts_[rank],
                              [&](const Group& ranks) { return hosts_[ranks.front()]; });
  }

  void blame_library(std::string_view where) {
    is_wrong_everywhere_ = true;
    suspects_.blame_nobody(fmt::format("wrong data {}, so suspect the library", where));
  }

  std::string evidence(const Record& record, UnitStatus standing,
                       const std::optional<SlowThreshold>& threshold, std::size_t ranks) const {
    if (standing == UnitStatus::kWrong)
      return fmt::format("gave wrong data in {} of {}", record.wrong,
                         counted(record.tests(), "test"));
    return fmt::format("is slow: {:.3g} GB/s against a typical {:.3g}, over {}",
                       busbw_of(median_of(record.times_us), ranks),
                       busbw_of(threshold->typical_us, ranks),
                       counted(record.times_us.size(), "test"));
  }

  /// Records a stage, and holds its typical time against the limits and the baseline.
  void close_stage(const std::string& name, std::size_t ranks,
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
    if (const std::optional<double> limit = rules_for(ranks).slowest_us) {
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
    instruments_.publish(conclusion());
  }

  /// Groups of an odd size are only checked for wrong data.
  GroupComparison contest(const std::string& stage, const Grouping& groups) {
    const std::size_t ranks = commonest_size(groups);
    const auto test_all = [&] {
      std::vector<Reading> readings = test(groups);
      std::vector<double> alike;
      for (std::size_t i = 0; i < groups.size(); ++i) {
        if (groups[i].size() == ranks) alike.push_back(readings[i].time_us);
      }
      for (std::size_t i = 0; i < groups.size(); ++i) {
        if (groups[i].size() != ranks) readings[i].time_us = median_of(alike);
      }
      return readings;
    };
    GroupComparison found = compare_alike(static_cast<int>(groups.size()), rules_for(ranks),
                                          test_all, instruments_.affords);
    close_stage(stage, ranks, found.threshold);
    if (std::ranges::count(found.standings, UnitStatus::kDoubtful) > 0)
      suspects_.blame_nobody("too little time for stage " + stage, Verdict::kInconclusive);
    return found;
  }

  void look_inside_hosts() {
    const GroupComparison inside = contest("host", by_host_);
    if (2 * std::ranges::count(inside.standings, UnitStatus::kWrong) > std::ssize(by_host_))
      return blame_library("inside most hosts");
    for (std::size_t host = 0; host < by_host_.size(); ++host) {
      const Group& ranks = by_host_[host];
      const UnitStatus standing = inside.standings[host];
      if (standing <= UnitStatus::kGood) continue;
      suspects_.blame(
          Suspect::Kind::kHost, ranks, standing,
          fmt::format("{}, on its own, {}", hosts_[ranks.front()],
                      evidence(inside.records[host], standing, inside.threshold, ranks.size())));
    }
  }

  Grouping sound_hosts() const {
    Grouping sound = by_host_;
    std::erase_if(sound,
                  [&](const Group& ranks) { return suspects_.is_blamed(hosts_[ranks.front()]); });
    return sound;
  }

  void pair_up_hosts() {
    if (is_wrong_everywhere_) return;
    // Pairs must be alike to be compared, so hosts with more ranks send them in turns.
    std::size_t each = hosts_.size();
    for (const Group& ranks : sound_hosts()) each = std::min(each, ranks.size());
    const std::optional<SlowThreshold> first =
        pair_up("pairs", hosts_as_units(0, each), Suspect::Kind::kHost);
    for (std::size_t from = each; first && !is_wrong_everywhere_; from += each) {
      Group untimed;
      for (const Group& ranks : sound_hosts()) {
        if (ranks.size() > from) untimed.push_back(ranks[from]);
      }
      if (untimed.empty()) return;
      const auto later = pair_up("", hosts_as_units(from, each), Suspect::Kind::kHost);
      // Too few hosts, or too many slow ones, leave no sound pair in this turn to compare with.
      if (later && terms_.times_count && first->is_slow(later->typical_us))
        suspects_.doubt(
            fmt::format("pairs are slower with {} than without", numbered("rank", untimed)),
            untimed);
    }
  }

  /// `each` ranks of every sound host: those from its place `from` on, or else its last.
  std::vector<Unit> hosts_as_units(std::size_t from, std::size_t each) const {
    std::vector<Unit> units;
    for (const Group& ranks : sound_hosts()) {
      const std::span own = std::span(ranks).subspan(std::min(from, ranks.size() - each), each);
      units.push_back({hosts_[ranks.front()], {own.begin(), own.end()}});
    }
    return units;
  }

  void follow_rails() {
    Grouping rails;
    for (const Group& ranks : sound_hosts()) {
      rails.resize(std::max(rails.size(), ranks.size()));
      for (std::size_t rail = 0; rail < ranks.size(); ++rail) rails[rail].push_back(ranks[rail]);
    }
    std::erase_if(rails, [](const Group& ranks) { return ranks.size() < 2; });
    if (rails.size() < 2 || is_wrong_everywhere_) return;
    const GroupComparison along = contest("rail", rails);
    for (std::size_t rail = 0; rail < rails.size(); ++rail) {
      const UnitStatus standing = along.standings[rail];
      if (standing <= UnitStatus::kGood) continue;
      const std::size_t before = suspects_.suspects();
      if (rails[rail].size() >= 3) pair_up("", ranks_as_units(rails[rail]), Suspect::Kind::kRank);
      if (suspects_.suspects() > before) continue;
      suspects_.blame(Suspect::Kind::kLink, rails[rail], standing,
                      fmt::format("rail {} {}", rail,
                                  evidence(along.records[rail], standing, along.threshold,
                                           rails[rail].size())));
    }
  }

  /// A search with no stage only follows up on another. The units have equally many ranks.
  std::optional<SlowThreshold> pair_up(const std::string& stage, const std::vector<Unit>& units,
                                       Suspect::Kind kind) {
    const int count = static_cast<int>(units.size());
    if (count < 2) {
      suspects_.blame_nobody("too few sound hosts to test any pair", Verdict::kInconclusive);
      return std::nullopt;
    }
    const auto each = std::ssize(units.front().ranks);
    const auto group_of = [&](UnitPair couple) {
      Group group;
      for (const int unit : {couple.first, couple.second})
        std::copy_n(units[unit].ranks.begin(), each, std::back_inserter(group));
      return group;
    };
    const auto test_couples = [&](std::span<const UnitPair> couples) {
      Grouping groups(couples.size());
      std::ranges::transform(couples, groups.begin(), group_of);
      return test(groups);
    };
    const PairSearch search =
        search_pairs(count, rules_for(2 * each), test_couples, instruments_.affords);
    const Assessment& found = search.assessment;
    if (!found.threshold && search.records.size() > 1) {
      blame_library("between all that were paired");
      return std::nullopt;
    }
    blame_units(units, kind, search, 2 * each);
    for (const auto& [couple, standing] : found.links) {
      const Record& record = search.records.at(couple);
      const std::string link = fmt::format("the link between {} and {}", units[couple.first].name,
                                           units[couple.second].name);
      const UnitStatus sure = record.wrong > 0 ? UnitStatus::kWrong : standing;
      if (sure != UnitStatus::kDoubtful) {
        suspects_.blame(Suspect::Kind::kLink, group_of(couple), sure,
                        link + " " + evidence(record, sure, found.threshold, 2 * each));
        continue;
      }
      suspects_.doubt("too little time or too much noise to judge " + link, group_of(couple));
    }
    if (stage.empty()) return found.threshold;
    record_pairs(units, search, 2 * each);
    close_stage(stage, 2 * each, found.threshold);
    if (count == 2 && !has_standard_ && terms_.times_count)
      suspects_.blame_nobody(
          fmt::format("two {}s are too few to compare speeds; give --min-busbw or --baseline",
                      name_of(kind)),
          Verdict::kInconclusive);
    if (const auto& fast = found.outrunner; fast && terms_.times_count) {
      suspects_.blame_nobody(
          fmt::format(
              "most pairs take over twice as long as {} with {}, so the typical one is no standard",
              units[fast->first].name, units[fast->second].name),
          Verdict::kInconclusive);
    }
    if (terms_.all_pairs && search.records.size() < pairs_possible())
      suspects_.doubt("too little time for --all-pairs; raise --budget", {});
    return found.threshold;
  }

  void blame_units(const std::vector<Unit>& units, Suspect::Kind kind, const PairSearch& search,
                   std::size_t ranks) {
    std::vector<Record> totals(units.size());
    for (const auto& [couple, record] : search.records) {
      for (Record* const total : {&totals[couple.first], &totals[couple.second]}) {
        total->wrong += record.wrong;
        total->times_us.insert(total->times_us.end(), record.times_us.begin(),
                               record.times_us.end());
      }
    }
    std::vector<std::string> doubtful;
    Group in_doubt;
    for (std::size_t i = 0; i < units.size(); ++i) {
      const UnitStatus standing = search.assessment.units[i];
      if (standing > UnitStatus::kGood)
        suspects_.blame(
            kind, kind == Suspect::Kind::kHost ? host_of(units[i].ranks.front()) : units[i].ranks,
            standing,
            units[i].name + " " +
                evidence(totals[i], standing, search.assessment.threshold, ranks));
      if (standing != UnitStatus::kDoubtful) continue;
      doubtful.push_back(units[i].name);
      in_doubt.push_back(units[i].ranks.front());
    }
    if (!doubtful.empty())
      suspects_.doubt("too little time or too much noise to judge " + listed(doubtful), in_doubt);
  }

  void record_pairs(const std::vector<Unit>& units, const PairSearch& search, std::size_t ranks) {
    for (const Unit& unit : units) health_.members.push_back(unit.name);
    for (const auto& [couple, record] : search.records) {
      const double time = record.times_us.empty() ? 0 : median_of(record.times_us);
      const Status status = record.wrong > 0                             ? Status::kWrong
                            : search.assessment.threshold->is_slow(time) ? Status::kSlow
                                                                         : Status::kPass;
      health_.pairs.push_back({couple.first, couple.second, time,
                               time > 0 ? busbw_of(time, ranks) : 0, record.tests(), status});
    }
  }

  std::size_t pairs_possible() const {
    return health_.members.size() * (health_.members.size() - 1) / 2;
  }

  Health conclusion() const {
    Health health = health_;
    suspects_.write_to(health);
    return health;
  }

  Health conclude() {
    if (!terms_.times_count)
      suspects_.blame_nobody("ranks share a GPU, so their speeds say nothing",
                             Verdict::kInconclusive);
    if (!terms_.baseline.empty() && !health_.applied.contains(kBaselineDemand))
      suspects_.blame_nobody("the baseline has no stage with as many ranks in a group",
                             Verdict::kInconclusive);

    Health health = conclusion();
    for (const Group& ranks : by_host_) {
      if (!suspects_.is_in_question(hosts_[ranks.front()]))
        health.good_hosts.push_back(hosts_[ranks.front()]);
    }
    if (!suspects_.is_empty()) return health;
    const auto pairs = std::ranges::find(health.stages, "pairs", &Health::Stage::name);
    health.verdict = Verdict::kPass;
    health.summary = fmt::format(
        "{} right, and none over {:.0f}% slower than the typical {:.3g} GB/s; {} of {} tried{}",
        counted(health.members.size(), by_host_.size() == 1 ? "rank" : "host"), 100 * pairs->margin,
        pairs->busbw_gb_s, health.pairs.size(), counted(pairs_possible(), "pair"),
        has_standard_ ? "" : "; no limit or baseline");
    return health;
  }

  std::span<const std::string> hosts_;
  const Case& probe_;
  const HealthTerms& terms_;
  const Instruments& instruments_;
  Grouping by_host_;
  Health health_;
  SuspectList suspects_{hosts_};
  std::size_t published_ = 0;  ///< Suspects.
  bool is_wrong_everywhere_ = false;
  bool has_standard_ = false;
};

}  // namespace

Health examine(std::span<const std::string> hosts, const Case& probe, const HealthTerms& terms,
               const Instruments& instruments, std::span<const Result> openers) {
  return Examination(hosts, probe, terms, instruments).run(openers);
}

}  // namespace collbench
