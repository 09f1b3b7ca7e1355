#include "verify/health/health_search.h"

#include <algorithm>
#include <set>

#include "verify/health/health_judge.h"
#include "verify/health/monitor.h"
#include "verify/health/stage_runner.h"

namespace collbench {
namespace {

/// The order of the stages. What a verdict needs comes first, and surveys take the time that is
/// left.
class FleetSearch {
  using enum PairSearch::Step;

 public:
  FleetSearch(const HealthRequest& request, RoundRunner& runner)
      : request_(request), runner_(runner), by_host_(parse_groups("node", request.hosts)) {}

  const HealthEvidence& run() {
    if (request_.hosts.size() == 1) return evidence_;
    if (by_host_.size() == 1) {
      test_ranks();
    } else {
      stages_.compare_groups("host", by_host_);
      publish();
      test_hosts();
      test_switches();
      test_rails();
    }
    if (is_wrong_everywhere_) return evidence_;
    survey_transfers();
    // One bad host makes the whole job bad, which would take long and be no news.
    if (suspects_ == 0)
      stages_.compare_groups("job", whole_world(static_cast<int>(request_.hosts.size())));
    if (first_transfers_.empty()) return evidence_;
    survey_reductions();
    if (monitor_) monitor_->run();
    stages_.between_tests = [] {};
    for (PairStage& stage : evidence_.pairs) {
      if (stage.hosts_in_unit == 1 || request_.terms.keeps_testing)
        stages_.take_steps(stage, {kRecheck, kRetests});
    }
    for (GroupStage& stage : evidence_.groups) stages_.recheck(stage);
    return evidence_;
  }

 private:
  void publish() {
    Health health = findings_so_far(request_, evidence_);
    suspects_ = health.suspects.size();
    for (const Suspect& suspect : health.suspects) {
      if (suspect.kind == Suspect::Kind::kHost) blamed_.insert(suspect.hosts.front());
    }
    is_wrong_everywhere_ =
        std::ranges::any_of(evidence_.groups, &GroupStage::is_wrong_everywhere) ||
        std::ranges::any_of(evidence_.pairs, &PairStage::is_wrong_everywhere);
    runner_.publish(std::move(health));
  }

  Grouping unblamed_hosts() const {
    Grouping hosts = by_host_;
    std::erase_if(hosts,
                  [&](const Group& ranks) { return blamed_.contains(request_.hosts[ranks[0]]); });
    return hosts;
  }

  // The other stages may take a good part of a short --duration, so they are watched through.
  void begin_monitoring(PairStage& stage) {
    if (!request_.terms.keeps_testing || !stage.found().threshold) return;
    monitor_.emplace(stage, request_.terms.length, stages_, evidence_);
    stages_.between_tests = [this] { monitor_->check_if_due(); };
  }

  // An all_reduce keeps off the slow paths that the transfers have found.
  PairStage& reduce_after(const PairStage& transfers, const UnitClass& alike) {
    const Assessment& found = transfers.found();
    return stages_.reduce_in_pairs(
        transfers.name, transfers.kind,
        found.wiring.empty() ? alike : regrouped(alike, found.components));
  }

  void test_ranks() {
    const UnitClass ranks = rank_class(by_host_.front(), request_.hosts);
    first_transfers_.push_back(
        &stages_.transfer_in_pairs("pairs", Suspect::Kind::kRank, ranks, {}));
    begin_monitoring(*first_transfers_.front());
    publish();
    first_reductions_.push_back(&reduce_after(*first_transfers_.front(), ranks));
    publish();
  }

  // Pairs must be alike to be compared, so hosts with more ranks send them in turns.
  void test_hosts() {
    const Grouping hosts = unblamed_hosts();
    if (is_wrong_everywhere_ || hosts.size() < 2) return;
    const auto [fewest, most] = std::ranges::minmax(hosts, {}, &Group::size);
    for (std::size_t from = 0; from < most.size() && !is_wrong_everywhere_; from += fewest.size()) {
      const std::vector<UnitClass> classes =
          host_classes(host_units(hosts, request_.hosts, request_.fabric, from, fewest.size()));
      for (std::size_t number = 0; number < classes.size(); ++number) {
        const char* const name = number == 0 ? "pairs" : "across";
        const bool is_first = from == 0 || number >= first_transfers_.size();
        PairStage& transfers = stages_.transfer_in_pairs(
            name, Suspect::Kind::kHost, classes[number],
            is_first ? std::nullopt : first_transfers_[number]->transfers);
        if (from == 0 && number + 1 == classes.size()) begin_monitoring(transfers);
        if (!is_first) transfers.first_turn = first_transfers_[number];
        publish();
        PairStage& reductions = reduce_after(transfers, classes[number]);
        if (is_first) {
          first_transfers_.push_back(&transfers);
          first_reductions_.push_back(&reductions);
        } else {
          reductions.first_turn = first_reductions_[number];
        }
        publish();
      }
    }
  }

  /// By the stage's units: those that can show what an uplink carries.
  std::vector<bool> sound_units(const PairStage& stage) const {
    std::vector<bool> is_sound(stage.units.size());
    for (std::size_t unit = 0; unit < is_sound.size(); ++unit)
      is_sound[unit] = stage.found().units[unit] < UnitStatus::kDoubtful &&
                       !blamed_.contains(stage.units[unit].name);
    return is_sound;
  }

  /// Marks the hosts behind a slow switch as unsound, as they would slow the tier above.
  void compare_switches(const PairStage& hosts, const std::vector<SwitchHosts>& switches,
                        Suspect::Kind kind, std::vector<bool>& is_sound) {
    for (const UnitClass& alike : switch_classes(switches)) {
      // An uplink that all lanes share would otherwise make each round that many times as long.
      TransferPlan plan = hosts.transfers.value();
      plan.bytes = std::max<std::uint64_t>(
          plan.bytes / std::min<std::size_t>(alike.hosts_in_unit, 4) / 8 * 8, 8);
      plan.most_pairs = kMostRanks;
      plan.samples = std::min(plan.samples, 4);
      const PairStage& stage = stages_.transfer_in_pairs("uplinks", kind, alike, plan);
      evidence_.are_uplinks_narrow |= is_narrower(stage, hosts);
      std::set<int> behind;
      for (std::size_t unit = 0; unit < stage.units.size(); ++unit) {
        if (!is_bad(stage.found().units[unit])) continue;
        evidence_.are_uplinks_narrow = true;
        behind.insert(stage.units[unit].ranks.begin(), stage.units[unit].ranks.end());
      }
      for (std::size_t host = 0; host < is_sound.size(); ++host)
        is_sound[host] = is_sound[host] && !behind.contains(hosts.units[host].ranks.front());
      publish();
    }
  }

  void test_switches() {
    if (is_wrong_everywhere_ || first_transfers_.empty() || !request_.terms.times_count) return;
    const PairStage& hosts = *first_transfers_.back();
    const bool has_nvlink = !request_.fabric.nvlink_domains.empty();
    // Inside one NVLink domain, nothing goes through the network.
    if (has_nvlink && std::ranges::count(hosts.units, hosts.units.front().domain, &Unit::domain) ==
                          std::ssize(hosts.units))
      return;
    std::vector<bool> is_sound = sound_units(hosts);
    for (std::size_t tier = 0;; ++tier) {
      const std::vector<SwitchHosts> switches =
          switches_in_tier(hosts.units, is_sound, request_.fabric, tier);
      if (switches.size() < 2) break;
      has_racks_ = true;
      compare_switches(hosts, switches, Suspect::Kind::kSwitch, is_sound);
    }
  }

  void test_rails() {
    Grouping rails;
    for (const Group& ranks : unblamed_hosts()) {
      rails.resize(std::max(rails.size(), ranks.size()));
      for (std::size_t rail = 0; rail < ranks.size(); ++rail) rails[rail].push_back(ranks[rail]);
    }
    std::erase_if(rails, [](const Group& ranks) { return ranks.size() < 2; });
    if (rails.size() < 2 || is_wrong_everywhere_) return;
    const GroupStage& stage = stages_.compare_groups("rail", rails);
    for (std::size_t rail = 0; rail < rails.size(); ++rail) {
      if (!is_bad(stage.found.statuses[rail]) || rails[rail].size() < 3) continue;
      const UnitClass ranks = rank_class(rails[rail], request_.hosts);
      if (stage.found.statuses[rail] == UnitStatus::kSlow)
        stages_.transfer_in_pairs("rail", Suspect::Kind::kRank, ranks, {});
      stages_.reduce_in_pairs("rail", Suspect::Kind::kRank, ranks);
    }
    publish();
  }

  // Through narrow uplinks, a round of distant pairs is long and says nothing of any one link.
  void survey(const std::vector<PairStage*>& stages) {
    const bool insists = request_.terms.all_pairs;
    if (evidence_.are_uplinks_narrow && !insists) return;
    for (PairStage* stage : stages)
      stages_.take_steps(*stage, {insists ? kEveryPair : kSurvey, kRetests});
    publish();
  }

  void survey_transfers() {
    if (first_transfers_.empty()) return;
    survey(first_transfers_);
    const PairStage& hosts = *first_transfers_.back();
    if (hosts.found().wiring.empty()) return;
    evidence_.are_uplinks_narrow = true;
    if (has_racks_) return;
    std::vector<bool> is_sound = sound_units(hosts);
    const PairLayout& layout = hosts.search.layout();
    const bool are_domains = layout.across == PairLayout::Across::kAlways;
    compare_switches(
        hosts,
        switches_of_components(hosts.units, is_sound,
                               are_domains ? layout.domains : hosts.found().components),
        by_host_.size() == 1 ? Suspect::Kind::kLink : Suspect::Kind::kSwitch, is_sound);
  }

  // It fills in the matrix, which a short --duration has no time to spare for.
  void survey_reductions() {
    const HealthTerms& terms = request_.terms;
    if (terms.all_pairs || !terms.keeps_testing || stages_.rounds_left() >= 500)
      survey(first_reductions_);
  }

  const HealthRequest& request_;
  RoundRunner& runner_;
  Grouping by_host_;
  HealthEvidence evidence_;
  StageRunner stages_{request_, runner_, evidence_};
  // By class, the stages that have each host's first ranks. The last class uses the network.
  std::vector<PairStage*> first_transfers_;
  std::vector<PairStage*> first_reductions_;
  std::optional<Monitor> monitor_;
  std::set<std::string> blamed_;
  std::size_t suspects_ = 0;
  bool has_racks_ = false;
  bool is_wrong_everywhere_ = false;
};

}  // namespace

Health search_fleet(const HealthRequest& request, RoundRunner& runner,
                    std::span<const Result> whole_job) {
  return judge_health(request, FleetSearch(request, runner).run(), whole_job);
}

}  // namespace collbench
