#include "verify/watch/hang.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace collbench {
namespace {

using State = Attendance::State;

std::string place_text(const RankProgress& place) {
  const auto [first, calls] = place.batch;
  if (calls == 0) return "in " + place.phase;
  const std::string batch = calls == 1 ? fmt::format("call {}", first)
                                       : fmt::format("calls {}-{}", first, first + calls - 1);
  const char* const relation = place.stage == Stage::kCalling    ? "inside"
                               : place.stage == Stage::kLiningUp ? "at the barrier before"
                               : place.stage == Stage::kWorking  ? "before"
                                                                 : "after";
  return fmt::format("{} {} of {}", relation, batch, place.phase);
}

class Inquiry {
 public:
  Inquiry(std::span<const Attendance> processes, int observer, std::span<const std::string> hosts)
      : processes_(processes),
        observer_(observer),
        hosts_(hosts),
        each_(static_cast<int>(processes[observer].ranks.size())) {}

  std::vector<int> ranks_in(State state) const {
    std::vector<int> ranks;
    for (int rank = 0; rank < std::ssize(processes_) * each_; ++rank) {
      if (processes_[rank / each_].state == state) ranks.push_back(rank);
    }
    return ranks;
  }

  Interruption absence(State state, const std::string& what) const {
    const std::vector<int> ranks = ranks_in(state);
    const std::string during = " during " + processes_[observer_].ranks.front().phase;
    Interruption found{Verdict::kTimeout, fmt::format("{} {}{}", named(ranks), what, during)};
    if (state == State::kUnreachable && is_cut_off_from_all(ranks))
      return own_isolation(ranks, during);
    std::map<std::string, std::vector<int>> by_host;
    for (const int rank : ranks) by_host[hosts_.empty() ? "" : hosts_[rank]].push_back(rank);
    for (const auto& [host, own] : by_host) {
      found.suspects.push_back(
          {state == State::kUnreachable ? Suspect::Kind::kHost : Suspect::Kind::kRank, own,
           hosts_of(own), fmt::format("{} {}{}", named(own), what, during)});
    }
    return found;
  }

  Interruption standstill(const std::string& stalled) const {
    const std::vector<int> present = ranks_in(State::kPresent);
    const RankProgress& last = place_of(
        std::ranges::min(present, {}, [&](int rank) { return place_of(rank).progress(); }));
    std::vector<int> behind;
    std::ranges::copy_if(present, std::back_inserter(behind),
                         [&](int rank) { return place_of(rank).progress() == last.progress(); });
    const std::string place = place_text(last);
    if (const std::vector<int> unknown = ranks_in(State::kUnknown);
        !unknown.empty() && (behind == present || waits(last))) {
      return {Verdict::kTimeout, fmt::format("{}: {} stalled {}; nothing is known of {}", stalled,
                                             named(behind), place, numbered("rank", unknown))};
    }
    if (behind == present)
      return {Verdict::kTimeout, fmt::format("{}: all ranks are {}", stalled, place)};
    if (waits(last)) {
      return {Verdict::kTimeout, fmt::format("{}: messages from the others did not reach {}, {}",
                                             stalled, named(behind), place)};
    }
    Interruption found{Verdict::kTimeout,
                       fmt::format("{}: {} fell behind, {}", stalled, named(behind), place)};
    // Ranks on several hosts may all be waiting for one of them, so no host is blamed.
    if (2 * behind.size() <= present.size()) {
      found.suspects.push_back(
          {hosts_of(behind).size() > 1 ? Suspect::Kind::kLink : Suspect::Kind::kRank, behind,
           hosts_of(behind), found.reason});
    }
    return found;
  }

  Interruption slow_start(std::chrono::nanoseconds timeout) const {
    std::vector<int> ranks = ranks_in(State::kPresent);
    std::erase_if(ranks, [&](int rank) { return !place_of(rank).is_connecting; });
    const RankProgress& last =
        place_of(std::ranges::min(ranks, {}, [&](int rank) { return place_of(rank).progress(); }));
    std::erase_if(ranks, [&](int rank) { return place_of(rank).progress() != last.progress(); });
    // Before the processes have met, this one cannot tell that it is the one that is slow.
    const std::string who = !ranks_in(State::kUnknown).empty()   ? "the ranks were"
                            : ranks.size() == 1                  ? named(ranks) + " was"
                            : ranks == ranks_in(State::kPresent) ? "all ranks were"
                                                                 : named(ranks) + " were";
    return {Verdict::kError,
            fmt::format("a slow start: after {}, {} still {}; raise --init-timeout",
                        readable_time(timeout), who, place_text(last))};
  }

 private:
  static bool waits(const RankProgress& place) {
    return place.stage == Stage::kTimed || place.stage == Stage::kWaiting;
  }
  const RankProgress& place_of(int rank) const {
    return processes_[rank / each_].ranks.at(rank % each_);
  }

  std::vector<std::string> hosts_of(std::span<const int> ranks) const {
    std::set<std::string> names;
    for (const int rank : hosts_.empty() ? std::span<const int>() : ranks)
      names.insert(hosts_[rank]);
    return {names.begin(), names.end()};
  }

  std::string named(std::span<const int> ranks) const {
    return numbered("rank", ranks) + (hosts_.empty() ? "" : " on " + listed(hosts_of(ranks)));
  }

  bool is_cut_off_from_all(std::span<const int> unreachable) const {
    const std::vector<std::string> answering = hosts_of(ranks_in(State::kPresent));
    return answering.size() == 1 && hosts_of(unreachable) != answering;
  }

  /// A host that reaches no other is more likely at fault than all of them.
  Interruption own_isolation(std::vector<int> others, const std::string& during) const {
    std::vector<int> ranks = ranks_in(State::kPresent);
    const std::string reason =
        fmt::format("{} cannot reach {}{}", hosts_[observer_ * each_], named(others), during);
    const bool is_link = hosts_of(others).size() == 1;
    if (is_link) ranks.insert(ranks.end(), others.begin(), others.end());
    return {
        Verdict::kTimeout,
        reason,
        0,
        {{is_link ? Suspect::Kind::kLink : Suspect::Kind::kHost, ranks, hosts_of(ranks), reason}}};
  }

  std::span<const Attendance> processes_;
  int observer_;
  std::span<const std::string> hosts_;
  int each_;
};

}  // namespace

Stall stall_of(std::span<const Attendance> processes, Timeouts timeouts) {
  bool is_any_connecting = false;
  bool is_start_overdue = true;
  bool is_overdue = true;
  for (const Attendance& process : processes) {
    for (const RankProgress& place : process.ranks) {
      is_any_connecting |= place.is_connecting;
      is_start_overdue &= !place.is_connecting || place.quiet >= timeouts.start + place.allowance;
      is_overdue &= place.quiet >= timeouts.progress + place.allowance;
    }
  }
  if (is_any_connecting) return is_start_overdue ? Stall::kSlowStart : Stall::kNone;
  return is_overdue ? Stall::kHang : Stall::kNone;
}

Interruption explain_slow_start(std::span<const Attendance> processes, int observer,
                                std::span<const std::string> hosts,
                                std::chrono::nanoseconds timeout) {
  return Inquiry(processes, observer, hosts).slow_start(timeout);
}

Interruption explain_hang(std::span<const Attendance> processes, int observer,
                          std::span<const std::string> hosts, std::chrono::nanoseconds timeout) {
  const Inquiry inquiry(processes, observer, hosts);
  std::optional<Interruption> found;
  for (const auto& [state, what] : {std::pair(State::kLost, "died"),
                                    {State::kSilent, "stopped answering"},
                                    {State::kUnreachable, "became unreachable"}}) {
    if (inquiry.ranks_in(state).empty()) continue;
    const Interruption more = inquiry.absence(state, what);
    if (!found) {
      found = more;
      continue;
    }
    found->reason += "; " + more.reason;
    found->suspects.insert(found->suspects.end(), more.suspects.begin(), more.suspects.end());
  }
  return found ? *found : inquiry.standstill("no progress for " + readable_time(timeout));
}

}  // namespace collbench
