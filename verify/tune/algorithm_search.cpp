#include "verify/tune/algorithm_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <iterator>
#include <span>
#include <utility>

#include "reports/records/statistics.h"

namespace collbench {
namespace {

constexpr std::size_t kFewestRounds = 3;
constexpr std::size_t kUsualRounds = 7;
/// Where a gain looks large enough, and noise leaves it in doubt.
constexpr std::size_t kMostRounds = 21;
/// Within this ratio, two algorithms count as equally fast.
constexpr double kTie = 1.05;
/// Where the winner changes, sizes are added until they are no further apart than this.
constexpr double kBoundaryGap = 1.51;
/// The sizes that are not worth a search take less than this share of a step together.
constexpr double kLeastShareOfStep = 0.05;

/// A round size near the geometric mean, with whole elements of any type for each member.
std::optional<std::uint64_t> size_between(const SizeKey& small, const SizeKey& large) {
  const Traits& traits = traits_of(small.collective);
  if (traits.ragged || small.bytes == 0) return std::nullopt;
  const double mean = std::sqrt(static_cast<double>(small.bytes) * large.bytes);
  const auto fits = [&](double round) -> std::optional<std::uint64_t> {
    const std::uint64_t step = sizeof(double) * (traits.blocked() ? small.ranks : 1);
    const std::uint64_t bytes = static_cast<std::uint64_t>(round) / step * step;
    const bool is_inside = bytes > small.bytes * 1.1 && bytes * 1.1 < large.bytes;
    return is_inside ? std::optional(bytes) : std::nullopt;
  };
  const auto power_of_two = fits(std::exp2(std::round(std::log2(mean))));
  return power_of_two ? power_of_two : fits(1.5 * std::exp2(std::floor(std::log2(mean))));
}

}  // namespace

double AlgorithmSearch::Contender::median() const { return quantile(times, 0.5); }

bool AlgorithmSearch::Contender::is_far_behind(const Contender& other) const {
  // By the number of rounds, how much slower even its best one must be.
  constexpr std::array kRatios = {3.0, 1.3, 1.1};
  // One short round may have met a hiccup of the machine, and another costs little.
  constexpr double kShortRoundUs = 100e3;
  if (!is_timed() || !other.is_timed() || (times.size() == 1 && times[0] < kShortRoundUs))
    return false;
  return times.front() > other.median() * kRatios.at(std::min(times.size(), kRatios.size()) - 1);
}

bool AlgorithmSearch::Contender::leads(const Contender& other) const {
  return is_timed() && other.is_timed() && median() * kWinningMargin <= other.median();
}

// This only picks what is worth fresh launches, so the normal approximation will do.
bool AlgorithmSearch::Contender::beats(const Contender& other) const {
  if (!leads(other) || std::min(times.size(), other.times.size()) < kFewestRounds) return false;
  double wins = 0;
  for (const double time : times)
    wins += other.times.end() - std::ranges::upper_bound(other.times, time);
  const auto pairs = static_cast<double>(times.size() * other.times.size());
  return wins - pairs / 2 > 1.9 * std::sqrt(pairs * (times.size() + other.times.size() + 1) / 12);
}

bool AlgorithmSearch::Contest::has_enough_rounds() const {
  return !due || entries[*due].times.size() >= kFewestRounds;
}

bool AlgorithmSearch::Contest::is_within_round() const {
  for (std::size_t other = 0; due && other < entries.size(); ++other) {
    if (is_in[other] && entries[other].times.size() > entries[*due].times.size()) return true;
  }
  return false;
}

bool AlgorithmSearch::Contest::is_searched() const {
  return entries[0].is_timed() &&
         std::any_of(entries.begin() + 1, entries.end(), std::mem_fn(&Contender::is_timed)) &&
         (has_enough_rounds() || entries[winner].is_audited);
}

AlgorithmSearch::AlgorithmSearch(const Request& request)
    : budget_(request.budget), extension_(request.extension), is_workload_(request.is_workload) {
  for (const SizeKey& size : request.sizes) {
    const auto& [names, scope] = request.candidates.at(size.collective);
    Contest contest{size, scope, {{""}}};
    for (const std::string& name : names) contest.entries.push_back({name});
    contests_.emplace(size, std::move(contest));
  }
  for (const auto& entry : request.candidates) judge(entry.first);
}

void AlgorithmSearch::choose_due(Contest& contest) {
  const std::vector<Contender>& entries = contest.entries;
  // The default is timed for as long as it has a rival.
  const bool has_rival = std::count(contest.is_in.begin() + 1, contest.is_in.end(), true) > 0;
  contest.is_in[0] = has_rival || entries[0].times.empty();
  contest.due.reset();
  if (entries[0].is_out) return;
  const bool is_in_doubt =
      std::ranges::any_of(entries, [&](auto& own) { return own.leads(entries[0]); }) &&
      std::ranges::none_of(entries, [&](auto& own) { return own.beats(entries[0]); });
  for (std::size_t round = 0; round < (is_in_doubt ? kMostRounds : kUsualRounds); ++round) {
    for (std::size_t turn = 0; turn < entries.size(); ++turn) {
      // Every other round runs backwards, so that a drift favours nobody.
      const std::size_t entry = round % 2 == 0 ? turn : entries.size() - 1 - turn;
      if (!contest.is_in[entry] || entries[entry].times.size() != round) continue;
      contest.due = entry;
      return;
    }
  }
}

void AlgorithmSearch::judge_alone(Contest& contest, const Contest* smaller) {
  const std::vector<Contender>& entries = contest.entries;
  const Contender& plain = entries[0];
  const bool needs_winner = contest.scope == RuleScope::kEverySize;
  const auto rivals = std::span(entries).subspan(needs_winner ? 1 : 0);
  contest.winner = 0;
  const auto may_win = [&](const Contender& entry) {
    return needs_winner ? entry.is_timed() : entry.beats(plain);
  };
  for (std::size_t number = 1; number < entries.size(); ++number) {
    const Contender& entry = entries[number];
    const bool is_hopeless = !needs_winner && entry.times.size() >= kFewestRounds &&
                             plain.is_timed() && entry.times.front() * kTie > plain.median();
    contest.is_in[number] =
        !entry.is_out && !is_hopeless && std::ranges::none_of(rivals, [&](const Contender& other) {
          return entry.is_far_behind(other);
        });
    if (may_win(entry) &&
        (contest.winner == 0 || entry.median() < entries[contest.winner].median()))
      contest.winner = number;
  }
  // Of equals, the one that lets a rule go on wins.
  const std::size_t before = smaller != nullptr ? smaller->winner : 0;
  if (before != 0 && may_win(entries[before]) &&
      entries[before].median() <= kTie * entries[contest.winner].median())
    contest.winner = before;
}

/// One algorithm must serve them all. It must beat the default at some size, and lose at none.
void AlgorithmSearch::judge_together(const Contests& contests) {
  std::size_t winner = 0;
  double best_gain = 0;
  for (std::size_t number = 1; number < contests.front()->entries.size(); ++number) {
    bool is_in = true;
    bool is_safe = true;
    bool wins = false;
    double gain = 0;
    for (const Contest* contest : contests) {
      const Contender& entry = contest->entries[number];
      const Contender& plain = contest->entries[0];
      if (plain.is_out) continue;
      is_in &= !entry.is_out && !entry.is_far_behind(plain);
      is_safe &= entry.is_timed() && entry.times.size() >= kFewestRounds &&
                 entry.median() <= kTie * plain.median();
      wins |= entry.beats(plain);
      if (is_safe) gain += std::log(plain.median() / entry.median());
    }
    for (Contest* contest : contests) contest->is_in[number] = is_in;
    if (!is_safe || !wins || gain <= best_gain) continue;
    winner = number;
    best_gain = gain;
  }
  for (Contest* contest : contests) contest->winner = winner;
}

// All follows from the times alone, so one that lost to an algorithm later found wrong comes back.
void AlgorithmSearch::judge(Collective collective) {
  std::map<int, Contests> together;
  const Contest* smaller = nullptr;
  for (auto& [size, contest] : contests_) {
    if (size.collective != collective) continue;
    contest.is_in.resize(contest.entries.size());
    if (contest.scope == RuleScope::kRanks || contest.scope == RuleScope::kAll) {
      together[contest.scope == RuleScope::kAll ? 0 : size.ranks].push_back(&contest);
      continue;
    }
    judge_alone(contest, smaller);
    choose_due(contest);
    smaller = &contest;
  }
  for (const auto& [ranks, contests] : together) {
    judge_together(contests);
    for (Contest* contest : contests) choose_due(*contest);
  }
}

void AlgorithmSearch::add_sizes_between(Collective collective) {
  std::vector<Contest> added;
  for (auto at = contests_.begin(); std::next(at) != contests_.end(); ++at) {
    const Contest& small = at->second;
    const Contest& large = std::next(at)->second;
    if (small.size.collective != collective || large.size.collective != collective ||
        small.size.ranks != large.size.ranks || small.due || large.due ||
        (small.winner == 0 && large.winner == 0))
      continue;
    const double gap = small.winner == large.winner ? kWidestSizeGap : kBoundaryGap;
    const auto bytes = size_between(small.size, large.size);
    const bool has_ranges =
        small.scope == RuleScope::kSizes || small.scope == RuleScope::kEverySize;
    if (!has_ranges || !bytes || large.size.bytes <= gap * small.size.bytes) continue;
    Contest& middle = added.emplace_back(
        Contest{{collective, small.size.ranks, *bytes}, small.scope, {{""}}, true});
    // Only those that held their own on either side take part.
    for (std::size_t number = 1; number < small.entries.size(); ++number) {
      middle.entries.push_back({.name = small.entries[number].name,
                                .is_out = !small.is_in[number] && !large.is_in[number]});
    }
  }
  for (const Contest& contest : added) contests_.emplace(contest.size, contest);
  if (!added.empty()) judge(collective);
}

void AlgorithmSearch::add(const Trial& trial, const TrialResult& measurement, Duration took) {
  Contest& contest = contests_.at(trial.size);
  const auto number = std::ranges::find(contest.entries, trial.algorithm, &Contender::name) -
                      contest.entries.begin();
  Contender& entry = contest.entries.at(number);
  contest.spent += took;
  last_ = trial.size;
  if (measurement.is_wrong) {
    is_default_wrong_ |= number == 0;
    for (auto& [size, other] : contests_) {
      if (size.collective == trial.size.collective) other.entries[number].is_out = true;
    }
  } else if (trial.is_audit) {
    (measurement.has_checked_calls ? entry.is_audited : entry.is_out) = true;
  } else if (const std::optional<double> time = measurement.time_us) {
    entry.times.insert(std::ranges::upper_bound(entry.times, *time), *time);
  } else {
    entry.is_out = true;
  }
  judge(trial.size.collective);
  if (!is_workload_) add_sizes_between(trial.size.collective);
}

double AlgorithmSearch::importance(const Contest& contest) const {
  if (!is_workload_) return contest.is_added ? 0 : 1;
  return contest.entries[0].is_timed() ? contest.entries[0].median() : 0;
}

bool AlgorithmSearch::has_time(Duration now) const {
  if (now < budget_) return true;
  return now < budget_ + extension_ && !is_covered() &&
         std::ranges::none_of(contests_, [](const auto& each) {
           const Contest& contest = each.second;
           return contest.entries[contest.winner].beats(contest.entries[0]);
         });
}

std::optional<AlgorithmSearch::Trial> AlgorithmSearch::next(Duration now) const {
  if (is_default_wrong_) return std::nullopt;
  const bool is_over = !has_time(now);
  const auto trial_of = [](const Contest& contest) {
    return Trial{contest.size, contest.entries[*contest.due].name};
  };
  double total = 0;
  for (const auto& [size, contest] : contests_) {
    const Contender& winner = contest.entries[contest.winner];
    if (contest.winner != 0 && !winner.is_audited && (is_over || !contest.due))
      return Trial{size, winner.name, true};
    total += importance(contest);
  }
  if (is_over) return std::nullopt;
  const Contest* neediest = nullptr;
  // The least goes first. Added sizes wait until those that were asked for have had some rounds.
  const auto spending = [&](const Contest& contest) {
    const auto spent = static_cast<double>(contest.spent.count());
    if (is_workload_) return std::pair(false, spent / importance(contest));
    return std::pair(contest.is_added || contest.has_enough_rounds(), spent);
  };
  for (const auto& [size, contest] : contests_) {
    if (!contest.due) continue;
    // A step's shares are known once every call has had the default.
    if (is_workload_ && contest.entries[0].times.empty()) return trial_of(contest);
    if (is_workload_ && contest.scope == RuleScope::kSizes &&
        importance(contest) < kLeastShareOfStep * total / static_cast<double>(contests_.size()))
      continue;
    const bool goes_on = size == last_ && contest.is_within_round();
    const bool is_bound =
        neediest != nullptr && neediest->size == last_ && neediest->is_within_round();
    if (goes_on || neediest == nullptr || (!is_bound && spending(contest) < spending(*neediest)))
      neediest = &contest;
  }
  return neediest != nullptr ? std::optional(trial_of(*neediest)) : std::nullopt;
}

std::vector<Tuning::Size> AlgorithmSearch::sizes() const {
  const auto winner_of = [](const Contest& contest) -> const Contender& {
    return contest.entries[contest.entries[contest.winner].is_audited ? contest.winner : 0];
  };
  const bool has_gain = std::ranges::any_of(contests_, [&](const auto& each) {
    return winner_of(each.second).beats(each.second.entries[0]);
  });
  std::vector<Tuning::Size> all;
  for (const auto& [size, contest] : contests_) {
    if (!contest.is_searched()) continue;
    const Contender& plain = contest.entries[0];
    const Contender& winner = has_gain ? winner_of(contest) : plain;
    all.push_back({std::string(name_of(size.collective)), size.ranks, size.bytes, winner.name,
                   plain.median(), winner.median()});
  }
  return all;
}

std::string AlgorithmSearch::why_not_searched(const SizeKey& size) const {
  const auto found = contests_.find(size);
  if (found != contests_.end()) {
    const Contest& contest = found->second;
    if (contest.is_searched()) return "";
    if (contest.entries[0].is_out) return "the default could not be timed";
    if (!contest.due) return "no algorithm was left to compare with the default";
  }
  return is_workload_ ? "its share of the step is too small for this budget"
                      : "the budget ended first";
}

double AlgorithmSearch::coverage() const {
  double covered = 0;
  double total = 0;
  for (const auto& [size, contest] : contests_) {
    if (contest.due && contest.entries[0].times.empty() && is_workload_) return 0;
    total += importance(contest);
    if (contest.has_enough_rounds()) covered += importance(contest);
  }
  return total > 0 ? covered / total : 0;
}

double AlgorithmSearch::progress() const {
  return static_cast<double>(
             std::ranges::count_if(contests_, [](const auto& each) { return !each.second.due; })) /
         static_cast<double>(contests_.size());
}

}  // namespace collbench
