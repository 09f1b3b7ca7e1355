#include "verify/run/referee.h"

#include <algorithm>
#include <numeric>

#include "reports/records/statistics.h"

namespace collbench {
namespace {

constexpr std::size_t kSamplesKept = 1000;

/// In microseconds. No call takes no time, whatever a coarse clock says.
double combined(const Group& ranks, std::span<const std::chrono::nanoseconds> laps,
                Combining combining) {
  const auto lap = [&](int rank) {
    return static_cast<double>(std::max<std::int64_t>(laps[rank].count(), 1)) / 1e3;
  };
  if (combining == Combining::kFirst) return lap(ranks.front());
  if (combining == Combining::kMean)
    return std::transform_reduce(ranks.begin(), ranks.end(), 0.0, std::plus{}, lap) /
           static_cast<double>(ranks.size());
  const auto [fastest, slowest] = std::ranges::minmax(ranks, {}, lap);
  return lap(combining == Combining::kFastest ? fastest : slowest);
}

/// At most kSamplesKept, evenly spaced.
std::vector<double> thinned(const std::vector<double>& samples) {
  std::vector<double> kept(std::min(samples.size(), kSamplesKept));
  for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = samples[i * samples.size() / kept.size()];
  return kept;
}

}  // namespace

Referee::Referee(const Case& item, const Settings& settings, int longest_batch,
                 std::span<const std::string> hosts)
    : case_(item),
      settings_(settings),
      schedule_(settings, longest_batch, item.in_flight > 0 ? item.in_flight : item.aggregate),
      result_(item.blank_result()),
      errors_(item, hosts) {}

Batch Referee::first_batch() { return schedule_.next({}, {}); }

bool Referee::note(std::span<const Findings> findings) {
  const bool was_clean = errors_.wrong_calls() == 0;
  errors_.add(findings);
  if (!was_clean || errors_.wrong_calls() == 0) return false;
  errors_.write_to(result_);
  return true;
}

Batch Referee::next_batch(Batch batch, std::span<const std::chrono::nanoseconds> laps) {
  if (schedule_.is_timed()) {
    const Grouping& groups = case_.partition->groups;
    samples_.resize(groups.size());
    slowest_.push_back(0);
    totals_.resize(laps.size());
    std::ranges::transform(totals_, laps, totals_.begin(), std::plus{});
    for (std::size_t group = 0; group < groups.size(); ++group) {
      samples_[group].push_back(combined(groups[group], laps, settings_.combining) / batch.calls);
      slowest_.back() = std::max(slowest_.back(), samples_[group].back());
    }
    result_.calls_per_sample = std::max<std::uint64_t>(result_.calls_per_sample, batch.calls);
  }
  return schedule_.next(slowest_, std::chrono::steady_clock::now() - start_);
}

Figures Referee::figures_of(std::size_t group) const {
  const Times times = summarise(samples_[group], result_.calls_per_sample == 1);
  const double algbw = static_cast<double>(case_.bytes) / times.median / 1e3;
  const auto members = static_cast<int>(case_.partition->groups[group].size());
  return {times, algbw, algbw * case_.bus_factor(members)};
}

Result Referee::conclude(std::vector<Closing> closings) {
  std::vector<Findings> findings;
  for (std::size_t rank = 0; rank < closings.size(); ++rank) {
    Closing& closing = closings[rank];
    findings.push_back(std::move(closing.findings));
    if (closing.coverage)
      result_.coverage = std::min(result_.coverage.value_or(1), *closing.coverage);
    if (!closing.unproven.empty()) result_.reason = closing.unproven;
    closing.dump.rank = static_cast<int>(rank);
    if (settings_.dump) result_.dump.push_back(std::move(closing.dump));
  }
  for (std::size_t group = 0; group < samples_.size(); ++group) {
    const Figures figures = figures_of(group);
    result_.groups.push_back({case_.partition->groups[group], figures});
    if (result_.figures && figures.time_us.median <= result_.figures->time_us.median) continue;
    result_.figures = figures;
    result_.samples_us = thinned(samples_[group]);
  }
  errors_.add(findings);
  errors_.write_to(result_);
  for (GroupResult& group : result_.groups) {
    group.status = settings_.check ? Status::kPass : Status::kUnchecked;
    if (std::ranges::any_of(group.ranks, [&](int rank) { return errors_.has_wrong(rank); }))
      group.status = Status::kWrong;
  }
  result_.slowest_rank = static_cast<int>(std::ranges::max_element(totals_) - totals_.begin());
  result_.calls = schedule_.timed_calls();
  result_.calls_checked = settings_.check ? result_.calls : 0;
  result_.warmup_calls = schedule_.warmup_calls();
  result_.samples = slowest_.size();
  result_.status = settings_.check ? Status::kPass : Status::kUnchecked;
  if (!result_.reason.empty()) result_.status = Status::kSkipped;
  if (errors_.wrong_calls() > 0) result_.status = Status::kWrong;
  return std::move(result_);
}

}  // namespace collbench
