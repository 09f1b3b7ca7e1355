#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/dates.h"
#include "base/text.h"
#include "verify/health/findings.h"

namespace collbench {
namespace {

double tenths_of_seconds(Duration time) {
  return std::round(10 * std::chrono::duration<double>(time).count()) / 10;
}

Suspect suspect_for(const Flap& flap, const HealthFindings& findings) {
  const PairStage& stage = findings.evidence.monitoring->stage;
  const auto [a, b] = flap.which;
  if (flap.part == Flap::Part::kLink) {
    return {Suspect::Kind::kLink,
            lanes_of(stage.units, flap.which),
            {},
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
    if (findings.evidence.monitoring->deep.switches()[unit] != a) continue;
    above.name = stage.units[unit].above;
    std::ranges::copy(stage.units[unit].ranks, std::back_inserter(above.ranks));
  }
  const Suspect::Kind kind =
      stage.kind == Suspect::Kind::kRank ? Suspect::Kind::kLink : Suspect::Kind::kSwitch;
  return {kind,
          above.ranks,
          {},
          title_of(above, kind, findings.request.hosts) + " was slow",
          above.name};
}

void blame_flap(const Flap& flap, HealthFindings& findings) {
  Suspect suspect = suspect_for(flap, findings);
  if (!flap.is_sure) {
    return findings.suspects.doubt(
        fmt::format("{} {}; raise --duration to tell a fault from chance", suspect.reason,
                    flap.is_lasting ? "when the run ended" : counted(flap.count, "time")),
        suspect.ranks);
  }
  suspect.intermittent = !flap.is_lasting;
  Words times;
  for (const auto& [from, to] : flap.episodes) {
    const auto began = std::chrono::floor<std::chrono::seconds>(
        findings.request.terms.began + std::chrono::round<std::chrono::seconds>(from));
    suspect.slow_times.push_back(
        {iso_date(began), tenths_of_seconds(from), tenths_of_seconds(to - from)});
    times.push_back(fmt::format("{:.0f} s", tenths_of_seconds(from)));
  }
  suspect.reason += flap.is_lasting ? fmt::format(" from {} into the run until its end", times[0])
                                    : fmt::format(" {}, at {} into the run",
                                                  counted(flap.count, "time"), listed(times));
  findings.suspects.blame(std::move(suspect), UnitStatus::kSlow);
}

/// Those of both levels. A part that flaps makes those around it seem to, and they are left out.
std::vector<Flap> flaps_of(const Monitoring& seen) {
  std::vector<Flap> flaps = seen.deep.flaps();
  std::vector<Episode> deep_times;
  for (const Flap& flap : flaps) {
    if (flap.is_sure) std::ranges::copy(flap.episodes, std::back_inserter(deep_times));
  }
  const auto is_own = [&](const Episode& own) {
    return std::ranges::none_of(deep_times, [&](const Episode& deep) {
      return own.from <= deep.to && deep.from <= own.to;
    });
  };
  // The partner of a host that drops deeply needs only one noisy test for a slight episode.
  std::ranges::copy_if(seen.slight.flaps(), std::back_inserter(flaps), [&](const Flap& flap) {
    return flap.is_sure && (deep_times.empty() || flap.is_lasting ||
                            std::ranges::count_if(flap.episodes, is_own) >= 2);
  });
  const std::vector<int>& switches = seen.deep.switches();
  std::set<int> units;
  std::set<int> racks_of_units;
  std::set<int> racks;
  for (const Flap& flap : flaps) {
    if (flap.part != Flap::Part::kUnit || !flap.is_sure) continue;
    units.insert(flap.which.first);
    racks_of_units.insert(switches[flap.which.first]);
  }
  std::erase_if(flaps, [&](const Flap& flap) {
    return flap.part == Flap::Part::kSwitch && racks_of_units.contains(flap.which.first);
  });
  for (const Flap& flap : flaps) {
    if (flap.part == Flap::Part::kSwitch && flap.is_sure) racks.insert(flap.which.first);
  }
  std::erase_if(flaps, [&](const Flap& flap) {
    if (flap.part != Flap::Part::kLink) return false;
    const auto [a, b] = flap.which;
    return units.contains(a) || units.contains(b) ||
           (switches[a] != switches[b] &&
            (racks.contains(switches[a]) || racks.contains(switches[b])));
  });
  return flaps;
}

}  // namespace

void judge_flaps(HealthFindings& findings) {
  constexpr std::size_t kMostTimelines = 64;
  if (!findings.evidence.monitoring || !findings.request.terms.times_count) return;
  const Monitoring& seen = *findings.evidence.monitoring;
  const std::vector<Unit>& units = seen.stage.units;
  std::set<int> shown;
  for (const Flap& flap : flaps_of(seen)) {
    blame_flap(flap, findings);
    if (flap.part != Flap::Part::kSwitch && shown.size() < kMostTimelines)
      shown.insert({flap.which.first, flap.which.second});
  }
  Words briefly_slow;
  for (const int unit : seen.deep.units_with_episodes()) {
    if (!findings.suspects.is_in_question(findings.request.hosts[units[unit].ranks.front()]))
      briefly_slow.push_back(units[unit].name);
    if (shown.size() < kMostTimelines) shown.insert(unit);
  }
  if (!briefly_slow.empty())
    findings.health.warnings.push_back("a slow moment, which blames nobody, was seen on " +
                                       listed(briefly_slow));
  if (seen.deep.shared_share() > 0.5) {
    findings.suspects.blame_nobody(
        "the whole fleet was slow for most of the run, which would hide a host that flaps",
        Verdict::kInconclusive);
  }
  for (int unit = 0; unit < std::ssize(units) && shown.size() < kMostTimelines; ++unit)
    shown.insert(unit);
  Health::OverTime& timeline = findings.health.timeline.emplace(Health::OverTime{});
  timeline.step_s = std::chrono::duration<double>(seen.history.step()).count();
  for (const int unit : shown)
    timeline.units.push_back({units[unit].name, seen.history.shares_of(unit)});
}

}  // namespace collbench
