#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "verify/health/findings.h"

namespace collbench {
namespace {

double tenths_of_seconds(Duration time) {
  return std::round(10 * std::chrono::duration<double>(time).count()) / 10;
}

Suspect suspect_for(const Flap& flap, const HealthFindings& findings) {
  const PairStage& stage = *findings.evidence.watched;
  const auto [a, b] = flap.which;
  if (flap.part == Flap::Part::kLink) {
    return {Suspect::Kind::kLink, lanes_of(stage.units, flap.which), {},
            fmt::format("the link between {} and {} was slow", stage.units[a].name,
                        stage.units[b].name)};
  }
  if (flap.part == Flap::Part::kUnit) {
    const auto [sent, received] = flap.slow_tests;
    const std::string direction = direction_of(3 * sent >= received, 3 * received >= sent);
    return {.kind = stage.kind,
            .ranks = stage.units[a].ranks,
            .reason = stage.units[a].name + " was slow " + direction_text(direction),
            .direction = direction};
  }
  Unit above;
  for (std::size_t unit = 0; unit < stage.units.size(); ++unit) {
    if (findings.evidence.flaps->switches()[unit] != a) continue;
    above.name = stage.units[unit].above;
    std::ranges::copy(stage.units[unit].ranks, std::back_inserter(above.ranks));
  }
  const Suspect::Kind kind =
      stage.kind == Suspect::Kind::kRank ? Suspect::Kind::kLink : Suspect::Kind::kSwitch;
  return {kind, above.ranks, {}, title_of(above, kind, findings.request.hosts) + " was slow", above.name};
}

void blame_flap(const Flap& flap, HealthFindings& findings) {
  Suspect suspect = suspect_for(flap, findings);
  suspect.intermittent = !flap.is_lasting;
  Words times;
  for (const auto& [from, to] : flap.episodes) {
    const std::time_t clock = std::chrono::system_clock::to_time_t(
        findings.request.terms.began + std::chrono::round<std::chrono::seconds>(from));
    suspect.slow_times.push_back({fmt::format("{:%FT%TZ}", fmt::gmtime(clock)),
                                  tenths_of_seconds(from), tenths_of_seconds(to - from)});
    times.push_back(fmt::format("{:.0f} s", tenths_of_seconds(from)));
  }
  suspect.reason += flap.is_lasting ? fmt::format(" from {} into the run until its end", times[0])
                                    : fmt::format(" {}, at {} into the run",
                                                  counted(flap.count, "time"), listed(times));
  findings.suspects.blame(std::move(suspect), UnitStatus::kSlow);
}

}  // namespace

void judge_flaps(HealthFindings& findings) {
  constexpr std::size_t kMostTimelines = 64;
  if (!findings.evidence.flaps || !findings.request.terms.times_count) return;
  const FlapDetector& detector = *findings.evidence.flaps;
  const std::vector<Unit>& units = findings.evidence.watched->units;
  std::set<int> shown;
  for (const Flap& flap : detector.flaps()) {
    blame_flap(flap, findings);
    if (flap.part != Flap::Part::kSwitch && shown.size() < kMostTimelines)
      shown.insert({flap.which.first, flap.which.second});
  }
  Words briefly_slow;
  for (const int unit : detector.units_with_episodes()) {
    if (!findings.suspects.is_in_question(findings.request.hosts[units[unit].ranks.front()]))
      briefly_slow.push_back(units[unit].name);
    if (shown.size() < kMostTimelines) shown.insert(unit);
  }
  if (!briefly_slow.empty())
    findings.health.warnings.push_back("a slow moment, which blames nobody, was seen on " +
                                       listed(briefly_slow));
  if (detector.shared_share() > 0.5) {
    findings.suspects.blame_nobody(
        "the whole fleet was slow for most of the run, which would hide a host that flaps",
        Verdict::kInconclusive);
  }
  for (int unit = 0; unit < std::ssize(units) && shown.size() < kMostTimelines; ++unit)
    shown.insert(unit);
  Health::OverTime& timeline = findings.health.timeline.emplace(Health::OverTime{});
  timeline.step_s = std::chrono::duration<double>(detector.step()).count();
  for (const int unit : shown)
    timeline.units.push_back({units[unit].name, detector.timeline_of(unit)});
}

}  // namespace collbench
