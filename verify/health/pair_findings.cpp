#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "reports/records/statistics.h"
#include "verify/health/findings.h"

namespace collbench {
namespace {

bool is_behind_slow_switch(const Unit& host, const HealthEvidence& evidence) {
  for (const PairStage& stage : evidence.pairs) {
    for (std::size_t i = 0; stage.kind == Suspect::Kind::kSwitch && i < stage.units.size(); ++i) {
      if (is_bad(stage.found().units[i]) &&
          std::ranges::count(stage.units[i].ranks, host.ranks.front()) > 0)
        return true;
    }
  }
  return false;
}

class PairBlame {
  using enum UnitStatus;

 public:
  PairBlame(const PairStage& stage, HealthFindings& findings)
      : stage_(stage), found_(stage.found()), findings_(findings) {}

  void blame_units() {
    std::vector<std::string> doubtful;
    Group in_doubt;
    for (std::size_t i = 0; i < stage_.units.size(); ++i) {
      if (is_bad(found_.units[i])) blame_unit(i);
      if (found_.units[i] != kDoubtful) continue;
      doubtful.push_back(title(i));
      in_doubt.insert(in_doubt.end(), stage_.units[i].ranks.begin(), stage_.units[i].ranks.end());
    }
    if (!doubtful.empty()) doubt(listed(doubtful), in_doubt);
  }

  void blame_links() {
    for (const auto& [pair, status] : found_.links) {
      const TestRecord& record = stage_.search.records().links.at(pair);
      const std::string link = fmt::format(
          fmt::runtime(stage_.transfers ? "the link from {} to {}" : "the link between {} and {}"),
          title(pair.first), title(pair.second));
      const Group ranks = lanes_of(stage_.units, pair);
      if (record.wrong > 0) {
        blame(Suspect::Kind::kLink, ranks, link + wrong_text(record.wrong, record.tests()), kWrong);
      } else if (stage_.hosts_in_unit > 1 && has_slow_link_among(ranks)) {
        continue;
      } else if (status == kSlow) {
        blame(Suspect::Kind::kLink, ranks,
              link + " is slow" + speed_text(median_of(record.times_us), record.tests()), kSlow);
      } else {
        doubt(link, ranks);
      }
    }
  }

  void blame_hosts_behind_switches() {
    std::map<int, std::vector<int>> by_switch;
    for (int unit = 0; unit < std::ssize(stage_.units); ++unit)
      by_switch[stage_.search.layout().switches[unit]].push_back(unit);
    for (const auto& [above, units] : by_switch) {
      Unit all{stage_.units[units.front()].above, {}, {}};
      std::vector<std::string> names;
      for (const int unit : units) {
        const Unit& host = stage_.units[unit];
        if (found_.units[unit] != kBehindSwitch || is_behind_slow_switch(host, findings_.evidence))
          continue;
        names.push_back(host.name);
        all.ranks.insert(all.ranks.end(), host.ranks.begin(), host.ranks.end());
      }
      if (names.size() >= 3 && names.size() == units.size()) {
        const std::string title = title_of(all, Suspect::Kind::kSwitch, findings_.request.hosts);
        findings_.suspects.blame({Suspect::Kind::kSwitch,
                                  all.ranks,
                                  {},
                                  title + " is slow for every host under it",
                                  all.name},
                                 kSlow);
      } else if (!names.empty()) {
        findings_.suspects.doubt(
            fmt::format(
                "either {} or the uplink there is slower than a typical host; test it with more "
                "hosts of its rack",
                listed(names)),
            all.ranks);
      }
    }
  }

 private:
  std::string title(std::size_t unit) const {
    return title_of(stage_.units[unit], stage_.kind, findings_.request.hosts);
  }

  void blame(Suspect::Kind kind, const Group& ranks, const std::string& reason, UnitStatus status) {
    findings_.suspects.blame({kind, ranks, {}, reason}, status);
  }

  bool has_slow_link_among(const Group& ranks) const {
    const std::set<int> all(ranks.begin(), ranks.end());
    return std::ranges::any_of(findings_.suspects.suspects(), [&](const Suspect& suspect) {
      return suspect.kind == Suspect::Kind::kLink && std::ranges::includes(all, suspect.ranks);
    });
  }

  void doubt(const std::string& what, const Group& ranks) {
    findings_.suspects.doubt("too little time or too much noise to judge " + what, ranks);
  }

  static std::string wrong_text(int wrong, int tests) {
    return fmt::format(" gave wrong data in {} of {}", wrong, counted(tests, "test"));
  }

  std::string speed_text(double time_us, int tests) const {
    const auto rate = [&](double time) {
      return stage_.transfers ? stage_.rate_gb_s(time)
                              : findings_.request.busbw_of(time, 2 * stage_.lanes());
    };
    const double typical_us = found_.threshold->typical_us;
    return fmt::format(": {:.3g} GB/s is {:.0f}% of the typical {:.3g}, over {}", rate(time_us),
                       100 * typical_us / time_us, rate(typical_us), counted(tests, "test"));
  }

  void blame_unit(std::size_t number) {
    const Unit& unit = stage_.units[number];
    const std::size_t count = stage_.search.records().ports_in_unit();
    const std::span ports = std::span(found_.ports).subspan(number * count, count);
    const PortAssessment& first = ports.front();
    const PortAssessment& last = ports.back();
    Suspect suspect{stage_.kind, unit.ranks, {}, title(number)};
    if (stage_.kind == Suspect::Kind::kSwitch) suspect.name = unit.name;
    if (found_.units[number] == kWrong) {
      suspect.reason += count == 1 ? wrong_text(first.wrong, first.tests)
                                   : wrong_text(first.wrong + last.wrong, first.tests + last.tests);
      return findings_.suspects.blame(std::move(suspect), kWrong);
    }
    const std::vector<int>& switches = stage_.search.layout().switches;
    if (stage_.kind == Suspect::Kind::kHost && switches[number] < 0 &&
        findings_.evidence.are_uplinks_narrow && std::ranges::max(switches) >= 0)
      return findings_.suspects.doubt(
          unit.name + " is slow, which its uplink may explain; add it to the topology", unit.ranks);
    const auto is_slow = [&](const PortAssessment& port) {
      return port.status == kSlow ||
             (port.status != kGood && found_.threshold->is_slow(port.time_us));
    };
    if (count == 2) suspect.direction = direction_of(is_slow(first), is_slow(last));
    const PortAssessment& slow = first.status == kSlow ? first : last;
    const bool is_alone =
        stage_.kind == Suspect::Kind::kSwitch &&
        findings_.request.hosts[unit.ranks.front()] == findings_.request.hosts[unit.ranks.back()];
    if (is_alone)
      suspect.reason += fmt::format(", or {}, its only host in this job,",
                                    findings_.request.hosts[unit.ranks.front()]);
    suspect.reason +=
        (count == 2 ? " is slow " + direction_text(suspect.direction) : " is slow in all_reduce") +
        speed_text(slow.time_us, slow.timed);
    findings_.suspects.blame(std::move(suspect), kSlow);
  }

  const PairStage& stage_;
  const Assessment& found_;
  HealthFindings& findings_;
};

}  // namespace

std::string title_of(const Unit& unit, Suspect::Kind kind, std::span<const std::string> hosts) {
  if (kind == Suspect::Kind::kLink) {
    Group ranks = unit.ranks;
    std::ranges::sort(ranks);
    return "the path out of " + numbered("rank", ranks);
  }
  if (kind != Suspect::Kind::kSwitch) return unit.name;
  if (!unit.name.empty()) return "switch " + unit.name;
  std::set<std::string> names;
  for (const int rank : unit.ranks) names.insert(hosts[rank]);
  return "the switch above " + listed(Words(names.begin(), names.end()));
}

void blame_pairs(const PairStage& stage, HealthFindings& findings) {
  if (stage.is_wrong_everywhere()) {
    return findings.suspects.blame_nobody(
        "wrong data between all that were paired, so suspect the library");
  }
  PairBlame blame(stage, findings);
  blame.blame_units();
  blame.blame_links();
  if (stage.transfers && stage.name != "uplinks") blame.blame_hosts_behind_switches();
}

}  // namespace collbench
