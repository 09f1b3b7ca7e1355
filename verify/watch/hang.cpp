#include "verify/watch/hang.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace collbench {
namespace {

using ProcessState = ProcessStatus::State;

std::string place_text(const RankProgress& place) {
  const auto [first, calls] = place.batch;
  if (calls == 0) return "in " + place.phase;
  const std::string batch = calls == 1 ? fmt::format("call {}", first)
                                       : fmt::format("calls {}-{}", first, first + calls - 1);
  const char* const relation = place.stage == CallStage::kCalling    ? "inside"
                               : place.stage == CallStage::kLiningUp ? "at the barrier before"
                               : place.stage == CallStage::kWorking  ? "before"
                                                                     : "after";
  return fmt::format("{} {} of {}", relation, batch, place.phase);
}

/// Finds and names ranks by what is known of them.
struct RankTable {
  const ProcessLayout& layout;
  std::span<const ProcessStatus> processes = {};

  std::vector<int> ranks_of(std::span<const int> chosen) const {
    std::vector<int> ranks;
    for (const int process : chosen) {
      for (int own = 0; own < layout.ranks_per_process; ++own)
        ranks.push_back(process * layout.ranks_per_process + own);
    }
    return ranks;
  }

  std::vector<int> ranks_in(ProcessState state) const {
    std::vector<int> chosen;
    for (int process = 0; process < std::ssize(processes); ++process) {
      if (processes[process].state == state) chosen.push_back(process);
    }
    return ranks_of(chosen);
  }

  const RankProgress& place_of(int rank) const {
    return processes[rank / layout.ranks_per_process].ranks.at(rank % layout.ranks_per_process);
  }

  std::vector<int> furthest_behind(std::vector<int> ranks) const {
    const auto progress = [&](int rank) { return place_of(rank).progress(); };
    const auto least = progress(std::ranges::min(ranks, {}, progress));
    std::erase_if(ranks, [&](int rank) { return progress(rank) != least; });
    return ranks;
  }

  Words hosts_of(std::span<const int> ranks) const {
    if (layout.hosts.empty()) return {};
    std::set<std::string> names;
    for (const int rank : ranks) names.insert(layout.hosts[rank]);
    return {names.begin(), names.end()};
  }

  std::string named(std::span<const int> ranks) const {
    return numbered("rank", ranks) + (layout.hosts.empty() ? "" : " on " + listed(hosts_of(ranks)));
  }

  Interruption blame(Suspect::Kind kind, const std::vector<int>& ranks, const std::string& reason,
                     Verdict verdict = Verdict::kTimeout) const {
    return {verdict, reason, 0, {{kind, ranks, hosts_of(ranks), reason}}};
  }
};

Interruption explain_silence(const RankTable& table, ProcessState state, std::string_view what) {
  using enum Suspect::Kind;
  const std::vector<int> ranks = table.ranks_in(state);
  const std::string during = " during " + table.place_of(table.layout.first_rank()).phase;
  std::vector<int> present = table.ranks_in(ProcessState::kPresent);
  const Words answering = table.hosts_of(present);
  const bool is_unreachable = state == ProcessState::kUnreachable;
  // A host that reaches no other is more likely at fault than all of them.
  if (is_unreachable && answering.size() == 1 && table.hosts_of(ranks) != answering) {
    const bool is_link = table.hosts_of(ranks).size() == 1;
    if (is_link) present.insert(present.end(), ranks.begin(), ranks.end());
    return table.blame(
        is_link ? kLink : kHost, present,
        fmt::format("{} cannot reach {}{}", answering[0], table.named(ranks), during));
  }
  const auto reason = [&](std::span<const int> some) {
    return fmt::format("{} {}{}", table.named(some), what, during);
  };
  std::map<Words, std::vector<int>> by_host;
  for (const int rank : ranks) by_host[table.hosts_of({&rank, 1})].push_back(rank);
  Interruption found{Verdict::kTimeout, reason(ranks)};
  for (const auto& [host, own] : by_host)
    found.suspects.push_back({is_unreachable ? kHost : kRank, own, host, reason(own)});
  return found;
}

Interruption explain_standstill(const RankTable& table, Duration timeout) {
  const std::vector<int> present = table.ranks_in(ProcessState::kPresent);
  const std::vector<int> unknown = table.ranks_in(ProcessState::kUnknown);
  const std::vector<int> behind = table.furthest_behind(present);
  const RankProgress& last = table.place_of(behind.front());
  const bool waits = last.stage == CallStage::kTimed || last.stage == CallStage::kWaiting;
  const std::string who = table.named(behind);
  const std::string place = place_text(last);
  std::string reason = fmt::format("no progress for {}: ", readable_time(timeout));
  if (!unknown.empty() && (behind == present || waits)) {
    reason +=
        fmt::format("{} stalled {}; nothing is known of {}", who, place, numbered("rank", unknown));
  } else if (behind == present) {
    reason += "all ranks are " + place;
  } else if (waits) {
    reason += fmt::format("messages from the others did not reach {}, {}", who, place);
  } else {
    reason += fmt::format("{} fell behind, {}", who, place);
    // Ranks on several hosts may all be waiting for one of them, so no host is blamed.
    const auto kind =
        table.hosts_of(behind).size() > 1 ? Suspect::Kind::kLink : Suspect::Kind::kRank;
    if (2 * behind.size() <= present.size()) return table.blame(kind, behind, reason);
  }
  return {Verdict::kTimeout, reason};
}

}  // namespace

Stall stall_of(std::span<const ProcessStatus> processes, Timeouts timeouts) {
  bool is_any_connecting = false;
  bool is_start_overdue = true;
  bool is_overdue = true;
  for (const ProcessStatus& process : processes) {
    for (const RankProgress& place : process.ranks) {
      is_any_connecting |= place.is_connecting;
      is_start_overdue &= !place.is_connecting || place.quiet >= timeouts.start + place.allowance;
      is_overdue &= place.quiet >= timeouts.progress + place.allowance;
    }
  }
  if (is_any_connecting) return is_start_overdue ? Stall::kSlowStart : Stall::kNone;
  return is_overdue ? Stall::kHang : Stall::kNone;
}

Interruption explain_hang(const ProcessLayout& layout, std::span<const ProcessStatus> processes,
                          Duration timeout) {
  const RankTable table{layout, processes};
  Interruption found{Verdict::kTimeout};
  for (const auto& [state, what] : {std::pair(ProcessState::kLost, "died"),
                                    {ProcessState::kSilent, "stopped answering"},
                                    {ProcessState::kUnreachable, "became unreachable"}}) {
    if (table.ranks_in(state).empty()) continue;
    const Interruption more = explain_silence(table, state, what);
    found.reason += (found.reason.empty() ? "" : "; ") + more.reason;
    found.suspects.insert(found.suspects.end(), more.suspects.begin(), more.suspects.end());
  }
  return found.reason.empty() ? explain_standstill(table, timeout) : found;
}

Interruption explain_slow_start(const ProcessLayout& layout,
                                std::span<const ProcessStatus> processes, Duration timeout) {
  const RankTable table{layout, processes};
  const std::vector<int> present = table.ranks_in(ProcessState::kPresent);
  std::vector<int> connecting = present;
  std::erase_if(connecting, [&](int rank) { return !table.place_of(rank).is_connecting; });
  const std::vector<int> behind = table.furthest_behind(connecting);
  // Before the processes have met, this one cannot tell that it is the one that is slow.
  const std::string who = !table.ranks_in(ProcessState::kUnknown).empty() ? "the ranks were"
                          : behind.size() == 1 ? table.named(behind) + " was"
                          : behind == present  ? "all ranks were"
                                               : table.named(behind) + " were";
  return {Verdict::kError,
          fmt::format("a slow start: after {}, {} still {}; raise --init-timeout",
                      readable_time(timeout), who, place_text(table.place_of(behind.front())))};
}

Interruption explain_absence(const ProcessLayout& layout, std::span<const int> processes,
                             const std::string& reason) {
  if (processes.empty()) return {Verdict::kTimeout, reason};
  const std::vector<int> ranks = RankTable{layout}.ranks_of(processes);
  return {Verdict::kTimeout, reason, 0, {{Suspect::Kind::kRank, ranks, {}, reason}}};
}

Interruption explain_damage(const ProcessLayout& layout, std::span<const int> senders) {
  const RankTable table{layout};
  const std::vector<int> ranks = table.ranks_of(senders);
  if (const Words hosts = table.hosts_of(ranks); hosts.size() > 1) {
    return {Verdict::kError,
            fmt::format("control messages from {} all arrived damaged at {}, so suspect that host "
                        "or the library",
                        listed(hosts), layout.hosts[layout.first_rank()])};
  }
  return table.blame(Suspect::Kind::kRank, ranks,
                     table.named(ranks) + " sent a control message that arrived damaged",
                     Verdict::kError);
}

}  // namespace collbench
