#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/ranges.h>
#include "base/text.h"
#include "verify/health/findings.h"

namespace collbench {
namespace {

void record_rates(const PairStage& stage, std::vector<Health::UnitRates>& rates) {
  const std::vector<PortAssessment>& ports = stage.found().ports;
  const auto rate = [&](std::size_t port) {
    return ports[port].time_us > 0 ? stage.rate_gb_s(ports[port].time_us) : 0;
  };
  for (std::size_t i = 0; i < stage.units.size(); ++i) {
    rates.push_back({stage.units[i].name, stage.units[i].above, rate(2 * i), rate(2 * i + 1),
                     is_bad(stage.found().units[i])});
  }
}

std::string remedy_for(const PairStage& stage, const HealthRequest& request) {
  const SlowThreshold& threshold = stage.found().threshold.value();
  const std::optional<double> alone = stage.search.alone_us();
  if (request.terms.ranks_share_cpus)
    return "give each rank a CPU of its own, or raise --tolerance";
  if (alone && *alone * (1 + request.tolerance()) < threshold.typical_us)
    return "pairs slow each other, so give --topology or raise --budget";
  if (4 * stage.transfers->latency_us > threshold.typical_us)
    return "the transfers are too short, so raise --sizes";
  return "the times are noisy, so stop other work, or raise --budget or --tolerance";
}

void judge_resolution(const PairStage& stage, HealthFindings& findings) {
  const HealthRequest& request = findings.request;
  // Three units are the fewest that can be compared.
  if (stage.units.size() < 3) return;
  const bool is_of_hosts = stage.hosts_in_unit == 1;
  const double resolution = stage.resolution();
  if (is_of_hosts)
    findings.health.resolution = std::max(findings.health.resolution.value_or(0), resolution);
  if (resolution <= wanted_resolution(stage, request.tolerance())) return;
  findings.suspects.blame_nobody(
      fmt::format("{} could lose {:.0f}% of its bandwidth unseen, and a pass needs {:.3g}%; {}",
                  stage.kind == Suspect::Kind::kRank   ? "a rank"
                  : stage.kind == Suspect::Kind::kHost ? "a host"
                                                       : "an uplink",
                  std::ceil(100 * resolution), 100 * wanted_resolution(stage, request.tolerance()),
                  remedy_for(stage, request)),
      Verdict::kInconclusive);
}

void judge_standard(const PairStage& stage, HealthFindings& findings) {
  const Assessment& found = stage.found();
  const auto title = [&](int unit) {
    return title_of(stage.units[unit], stage.kind, findings.request.hosts);
  };
  if (const auto& fast = found.fast_outlier) {
    const std::string reason =
        fmt::format("most pairs are much slower than {} with {}, so the typical one is no standard",
                    title(fast->first), title(fast->second));
    if (stage.name == "uplinks") return findings.health.warnings.push_back(reason);
    findings.suspects.blame_nobody(reason, Verdict::kInconclusive);
  }
  if (stage.name != "across") return;
  // One that is in every pair sets the standard itself.
  const auto& links = stage.search.records().links;
  for (const int unit : {links.begin()->first.first, links.begin()->first.second}) {
    if (std::ranges::all_of(links, [&](const auto& link) {
          return link.first.first == unit || link.first.second == unit;
        }))
      findings.suspects.doubt(
          title(unit) +
              " is the only host outside one NVLink domain, so it has none to be compared with",
          stage.units[unit].ranks);
  }
}

// Too few hosts, or too many slow ones, leave no sound pair in a later turn to compare with.
void compare_turns(const PairStage& later, HealthFindings& findings) {
  const PairStage& first = *later.first_turn;
  if (!first.found().threshold) return;
  const SlowThreshold& before = *first.found().threshold;
  const double margin =
      std::max(findings.request.tolerance(), std::expm1(kStageSigmas * before.noise));
  if (later.rate_gb_s(later.found().threshold->typical_us) * (1 + margin) >=
      first.rate_gb_s(before.typical_us))
    return;
  std::set<int> further;
  for (const Unit& unit : later.units) further.insert(unit.lanes.begin(), unit.lanes.end());
  for (const Unit& unit : first.units) {
    for (const int rank : unit.lanes) further.erase(rank);
  }
  const Group ranks(further.begin(), further.end());
  findings.suspects.doubt(
      fmt::format("pairs are slower with {} than without", numbered("rank", ranks)), ranks);
}

void warn_of_uplinks(const PairStage& stage, const PairStage& hosts, HealthFindings& findings) {
  const auto title = [&](std::size_t unit) {
    return title_of(stage.units[unit], stage.kind, findings.request.hosts);
  };
  // Of three, two that are slow make all pairs as slow as a design would.
  if (stage.units.size() <= 3 && findings.suspects.suspects().empty() &&
      is_narrower(stage, hosts)) {
    Words titles;
    for (std::size_t unit = 0; unit < stage.units.size(); ++unit) titles.push_back(title(unit));
    findings.health.warnings.push_back(fmt::format(
        "{} carry {:.3g} GB/s to each other, which is less than their hosts could; they are too "
        "few "
        "to tell a fault from a design",
        fmt::join(titles, " and "), stage.rate_gb_s(stage.found().threshold->typical_us)));
  }
  for (std::size_t unit = 0; unit < stage.units.size(); ++unit) {
    if (stage.found().units[unit] == UnitStatus::kBehindSwitch)
      findings.health.warnings.push_back(
          title(unit) + " is slow, but has no faster one like it to be held against");
  }
}

void warn_of_recovery(const PairStage& stage, HealthFindings& findings) {
  Words names;
  for (const int unit : stage.search.recovered()) {
    if (!findings.suspects.is_in_question(findings.request.hosts[stage.units[unit].ranks.front()]))
      names.push_back(title_of(stage.units[unit], stage.kind, findings.request.hosts));
  }
  if (!names.empty())
    findings.health.warnings.push_back(
        fmt::format("a slow moment, which blames nobody, was seen on {}{}", listed(names),
                    findings.request.terms.keeps_testing ? "" : "; --duration finds what flaps"));
}

void warn_of_layout(const PairStage& stage, HealthFindings& findings) {
  const auto is_unexplained = [&](UnitPair pair) {
    return stage.units[pair.first].above.empty() && stage.units[pair.second].above.empty();
  };
  if (findings.suspects.suspects().empty() &&
      std::ranges::any_of(stage.found().wiring, is_unexplained))
    findings.health.warnings.push_back(fmt::format(
        "some pairs are much slower than the rest, in a way that the wiring may explain, and were "
        "not judged one by one{}",
        stage.kind == Suspect::Kind::kHost ? "; --topology would tell more" : ""));
  if (stage.name != "across") return;
  const std::vector<int>& domains = stage.search.layout().domains;
  std::vector<int> sizes(domains.size());
  for (const int domain : domains) ++sizes[domain];
  Words alone;
  for (std::size_t unit = 0; unit < domains.size(); ++unit) {
    if (sizes[domains[unit]] > 1) continue;
    const std::string& id = findings.request.fabric.nvlink_domains[stage.units[unit].lanes.front()];
    alone.push_back(fmt::format("{} ({})", stage.units[unit].name, id.empty() ? "none" : id));
  }
  if (!alone.empty())
    findings.health.warnings.push_back("no other host is in the NVLink domain of " + listed(alone) +
                                       ", so only the network was tested there");
}

}  // namespace

void judge_transfers(HealthFindings& findings) {
  if (!findings.request.terms.times_count) return;
  Health& health = findings.health;
  const PairStage* hosts = nullptr;
  for (const PairStage& stage : findings.evidence.pairs) {
    if (!stage.transfers || !stage.found().threshold) continue;
    judge_resolution(stage, findings);
    if (stage.units.size() > 2) judge_standard(stage, findings);
    warn_of_recovery(stage, findings);
    if (stage.first_turn != nullptr) compare_turns(stage, findings);
    if (stage.first_turn != nullptr || stage.name == "rail") continue;
    const double time = stage.found().threshold->typical_us;
    Health::TransferStage& own = health.transfers.emplace_back(Health::TransferStage{
        stage.name, stage.transfers->bytes, static_cast<int>(stage.lanes()), time,
        stage.rate_gb_s(time), stage.units.size() > 2 ? stage.resolution() : 1});
    record_rates(stage, own.units);
    if (stage.name != "uplinks") {
      warn_of_layout(*(hosts = &stage), findings);
    } else if (hosts != nullptr) {
      warn_of_uplinks(stage, *hosts, findings);
    }
  }
}

}  // namespace collbench
