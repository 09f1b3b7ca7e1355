#include "verify/health/health_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/text.h"
#include "reports/records/statistics.h"

namespace collbench {
namespace {

std::size_t commonest_size(const Grouping& groups) {
  std::map<std::size_t, int> counts;
  for (const Group& group : groups) ++counts[group.size()];
  return std::ranges::max_element(
             counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); })
      ->first;
}

}  // namespace

HealthSearch::HealthSearch(std::span<const std::string> hosts, const Case& probe, HealthTerms terms)
    : hosts_(hosts), judge_(hosts, probe, std::move(terms)) {
  if (hosts.size() == 1) {
    suspects_.blame_nobody("one rank crosses no link", Verdict::kInconclusive);
    return;
  }
  queue([this] { test_whole_job(); });
  if (judge_.by_host().size() == 1) {
    queue_pairs(ranks_as_units(judge_.by_host().front()), Suspect::Kind::kRank, false,
                [](const Threshold&) {});
    return;
  }
  queue([this] { test_rails(); });
  queue([this] { test_host_pairs(); });
  test_inside_hosts();
}

Grouping HealthSearch::next(Duration time_left) {
  constexpr std::int64_t kPlenty = 1 << 30;
  const Duration longest = std::max(std::ranges::max(latest_rounds_), Duration(1));
  const auto rounds_left =
      static_cast<int>(std::clamp<std::int64_t>(time_left / longest, 0, kPlenty));
  while (!tasks_.empty()) {
    Task task = std::move(tasks_.back());
    tasks_.pop_back();
    Grouping groups = task.next(rounds_left);
    if (groups.empty()) continue;
    tasks_.push_back(std::move(task));
    return groups;
  }
  return {};
}

void HealthSearch::add(std::vector<Measurement> measurements, Duration took) {
  latest_rounds_.push_back(took);
  if (latest_rounds_.size() > 3) latest_rounds_.pop_front();
  judge_.count_round();
  tasks_.back().add(std::move(measurements));
}

Health HealthSearch::conclude(std::span<const Result> whole_job) {
  if (hosts_.size() == 1) whole_job = {};
  for (const Result& result : whole_job) judge_.account_for(result);
  return judge_.conclude();
}

void HealthSearch::queue(std::function<void()> action) {
  tasks_.push_back({[action = std::move(action)](int /*rounds_left*/) {
    action();
    return Grouping{};
  }});
}

// Groups of an odd size are only checked for wrong data.
void HealthSearch::queue_groups(const std::string& stage, const Grouping& groups,
                                std::function<void(const GroupComparison&)> then) {
  const std::size_t ranks = commonest_size(groups);
  const auto found = std::make_shared<GroupComparison>(groups.size(), judge_.criteria_for(ranks));
  const auto next = [=, this, then = std::move(then)](int rounds_left) {
    if (found->needs_round() && rounds_left > 0) return groups;
    judge_.close_stage(stage, ranks, found->threshold);
    if (std::ranges::count(found->statuses, UnitStatus::kDoubtful) > 0)
      suspects_.blame_nobody("too little time for stage " + stage, Verdict::kInconclusive);
    then(*found);
    return Grouping{};
  };
  const auto add = [=](std::vector<Measurement> measurements) {
    std::vector<double> alike;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (groups[i].size() == ranks) alike.push_back(measurements[i].time_us);
    }
    const double typical = median_of(alike);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (groups[i].size() != ranks) measurements[i].time_us = typical;
    }
    found->add(measurements);
  };
  tasks_.push_back({next, add});
}

void HealthSearch::queue_pairs(std::vector<Unit> units, Suspect::Kind kind, bool is_follow_up,
                               std::function<void(const Threshold&)> then) {
  if (units.size() < 2)
    return suspects_.blame_nobody("too few sound hosts to test any pair", Verdict::kInconclusive);
  const auto search = std::make_shared<PairSearch>(
      units.size(), judge_.criteria_for(2 * units.front().ranks.size()));
  const auto next = [=, this, units = std::move(units), then = std::move(then)](int rounds_left) {
    Grouping groups;
    for (const UnitPair& pair : search->next(rounds_left)) groups.push_back(ranks_of(units, pair));
    if (!groups.empty()) return groups;
    if (!search->assessment().threshold && search->records().size() > 1) {
      blame_library("between all that were paired");
      return groups;
    }
    judge_.blame_units_and_links(units, kind, *search);
    if (!is_follow_up) judge_.close_pairs(units, kind, *search);
    then(search->assessment().threshold);
    return groups;
  };
  tasks_.push_back({next, [=](const auto& measurements) { search->add(measurements); }});
}

void HealthSearch::test_inside_hosts() {
  const Grouping& hosts = judge_.by_host();
  queue_groups("host", hosts, [this, &hosts](const GroupComparison& inside) {
    if (2 * std::ranges::count(inside.statuses, UnitStatus::kWrong) > std::ssize(hosts))
      return blame_library("inside most hosts");
    for (std::size_t host = 0; host < hosts.size(); ++host) {
      const Group& ranks = hosts[host];
      const UnitStatus status = inside.statuses[host];
      if (status <= UnitStatus::kGood) continue;
      suspects_.blame(Suspect::Kind::kHost, ranks, status,
                      fmt::format("{}, on its own, {}", hosts_[ranks.front()],
                                  judge_.evidence(inside.records[host], status, inside.threshold,
                                                  ranks.size())));
    }
  });
}

// Pairs must be alike to be compared, so hosts with more ranks send them in turns.
void HealthSearch::test_host_pairs() {
  if (is_wrong_everywhere_) return;
  std::size_t each = hosts_.size();
  for (const Group& ranks : sound_hosts()) each = std::min(each, ranks.size());
  queue_pairs(hosts_as_units(0, each), Suspect::Kind::kHost, false,
              [=, this](const Threshold& first) {
                if (first) test_further_ranks(each, each, *first);
              });
}

void HealthSearch::test_further_ranks(std::size_t from, std::size_t each,
                                      const SlowThreshold& first) {
  Group untimed;
  for (const Group& ranks : sound_hosts()) {
    if (ranks.size() > from) untimed.push_back(ranks[from]);
  }
  if (untimed.empty() || is_wrong_everywhere_) return;
  queue([=, this] { test_further_ranks(from + each, each, first); });
  queue_pairs(
      hosts_as_units(from, each), Suspect::Kind::kHost, true, [=, this](const Threshold& later) {
        // Too few hosts, or too many slow ones, leave no sound pair in this turn to compare with.
        if (later && judge_.times_count() && first.is_slow(later->typical_us))
          suspects_.doubt(
              fmt::format("pairs are slower with {} than without", numbered("rank", untimed)),
              untimed);
      });
}

void HealthSearch::test_rails() {
  Grouping rails;
  for (const Group& ranks : sound_hosts()) {
    rails.resize(std::max(rails.size(), ranks.size()));
    for (std::size_t rail = 0; rail < ranks.size(); ++rail) rails[rail].push_back(ranks[rail]);
  }
  std::erase_if(rails, [](const Group& ranks) { return ranks.size() < 2; });
  if (rails.size() < 2 || is_wrong_everywhere_) return;
  queue_groups("rail", rails, [=, this](const GroupComparison& along) {
    for (std::size_t rail = rails.size(); rail-- > 0;) {
      if (along.statuses[rail] > UnitStatus::kGood)
        queue([=, this, ranks = rails[rail]] { follow_rail(rail, ranks, along); });
    }
  });
}

// The rail itself is blamed only if none of its ranks or pairs is.
void HealthSearch::follow_rail(std::size_t number, const Group& ranks,
                               const GroupComparison& rails) {
  const UnitStatus status = rails.statuses[number];
  const std::string reason =
      fmt::format("rail {} {}", number,
                  judge_.evidence(rails.records[number], status, rails.threshold, ranks.size()));
  queue([=, this, before = suspects_.suspects()] {
    if (suspects_.suspects() == before)
      suspects_.blame(Suspect::Kind::kLink, ranks, status, reason);
  });
  if (ranks.size() >= 3)
    queue_pairs(ranks_as_units(ranks), Suspect::Kind::kRank, true, [](const Threshold&) {});
}

void HealthSearch::test_whole_job() {
  // One bad host makes the whole job bad, which would take long and be no news.
  if (suspects_.suspects() > 0 || is_wrong_everywhere_) return;
  queue_groups("job", whole_world(static_cast<int>(hosts_.size())),
               [this](const GroupComparison& job) {
                 if (job.records.front().wrong > 0)
                   suspects_.blame_nobody("wrong data in the whole job, but in none of its parts");
               });
}

void HealthSearch::blame_library(std::string_view where) {
  is_wrong_everywhere_ = true;
  suspects_.blame_nobody(fmt::format("wrong data {}, so suspect the library", where));
}

Grouping HealthSearch::sound_hosts() {
  Grouping sound = judge_.by_host();
  std::erase_if(sound,
                [&](const Group& ranks) { return suspects_.is_blamed(hosts_[ranks.front()]); });
  return sound;
}

// `each` ranks of every sound host: those from its place `from` on, or else its last.
std::vector<Unit> HealthSearch::hosts_as_units(std::size_t from, std::size_t each) {
  std::vector<Unit> units;
  for (const Group& ranks : sound_hosts()) {
    const std::span own = std::span(ranks).subspan(std::min(from, ranks.size() - each), each);
    units.push_back({hosts_[ranks.front()], {own.begin(), own.end()}});
  }
  return units;
}

std::vector<Unit> HealthSearch::ranks_as_units(const Group& ranks) const {
  std::vector<Unit> units;
  for (const int rank : ranks)
    units.push_back({fmt::format("rank {} on {}", rank, hosts_[rank]), {rank}});
  return units;
}

}  // namespace collbench
