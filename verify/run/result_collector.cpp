#include "verify/run/result_collector.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "reports/records/statistics.h"

namespace collbench {
namespace {

constexpr std::size_t kSamplesKept = 1000;

/// In microseconds. No call takes no time, whatever a coarse clock says.
double combined(const Group& ranks, std::span<const Duration> times, Combining combining) {
  const auto time = [&](int rank) {
    return static_cast<double>(std::max<std::int64_t>(times[rank].count(), 1)) / 1e3;
  };
  if (combining == Combining::kFirst) return time(ranks.front());
  if (combining == Combining::kMean)
    return std::transform_reduce(ranks.begin(), ranks.end(), 0.0, std::plus{}, time) /
           static_cast<double>(ranks.size());
  const auto [fastest, slowest] = std::ranges::minmax(ranks, {}, time);
  return time(combining == Combining::kFastest ? fastest : slowest);
}

/// At most kSamplesKept, evenly spaced.
std::vector<double> thinned(const std::vector<double>& samples) {
  std::vector<double> kept(std::min(samples.size(), kSamplesKept));
  for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = samples[i * samples.size() / kept.size()];
  return kept;
}

}  // namespace

ResultCollector::ResultCollector(const Program& program, Result blank, const Settings& settings,
                                 int longest_batch, std::span<const std::string> hosts)
    : program_(program),
      settings_(settings),
      hosts_(hosts),
      schedule_(program, settings, longest_batch),
      result_(std::move(blank)),
      errors_(program, hosts) {
  result_.elements_checked = 0;
}

PlannedBatch ResultCollector::first_batch() { return schedule_.next({}, {}); }

void ResultCollector::count_examined(PlannedBatch batch, std::span<const Findings> findings) {
  bool is_whole = true;
  std::uint64_t total = 0;
  for (std::size_t rank = 0; rank < hosts_.size(); ++rank) {
    const std::uint64_t examined = rank < findings.size() ? findings[rank].examined : 0;
    const std::uint64_t owed = program_.owed.at(rank) * batch.calls;
    tally_.add(examined, owed);
    total += examined;
    is_whole &= examined == owed;
    if (examined == owed || !result_.reason.empty()) continue;
    result_.reason = fmt::format("rank {} on {} examined {} of the {} elements that it owed", rank,
                                 hosts_[rank], examined, owed);
  }
  if (batch.role != PlannedBatch::Role::kTimed) return;
  if (is_whole) result_.calls_checked += batch.calls;
  if (!program_.has_barrier()) *result_.elements_checked += total;
}

bool ResultCollector::note(PlannedBatch batch, std::span<const Findings> findings) {
  if (settings_.check) count_examined(batch, findings);
  const bool was_clean = errors_.wrong_calls() == 0;
  errors_.add(findings);
  if (!was_clean || errors_.wrong_calls() == 0) return false;
  errors_.write_to(result_);
  return true;
}

PlannedBatch ResultCollector::next_batch(PlannedBatch batch, std::span<const Duration> times) {
  if (batch.role == PlannedBatch::Role::kTimed) {
    const Grouping& groups = program_.partition->groups;
    samples_.resize(groups.size());
    slowest_.push_back(0);
    slowest_rank_.add(times, batch.calls);
    for (std::size_t group = 0; group < groups.size(); ++group) {
      samples_[group].push_back(combined(groups[group], times, settings_.combining) / batch.calls);
      slowest_.back() = std::max(slowest_.back(), samples_[group].back());
    }
    result_.calls_per_sample = std::max<std::uint64_t>(result_.calls_per_sample, batch.calls);
  }
  return schedule_.next(slowest_, Clock::now() - start_);
}

Figures ResultCollector::figures_of(std::size_t group) const {
  const Times times = summarise(samples_[group], result_.calls_per_sample == 1);
  const double algbw = static_cast<double>(program_.bytes) / times.median / 1e3;
  return {times, algbw, algbw * program_.bus_factors.at(group)};
}

EarnedStatus ResultCollector::status_of(bool found_wrong) const {
  EarnedStatus status = EarnedStatus::of_checks(tally_, found_wrong);
  if (!settings_.check) status = Status::kUnchecked;
  return status;
}

Result ResultCollector::conclude(std::vector<RankSummary> summaries) {
  result_.calls = schedule_.timed_calls();
  // A batch that nobody reported on is in no rank's count.
  tally_.add(result_.calls_checked, result_.calls);
  std::string unproven;
  std::vector<Findings> findings;
  for (std::size_t rank = 0; rank < summaries.size(); ++rank) {
    RankSummary& summary = summaries[rank];
    findings.push_back(std::move(summary.findings));
    if (summary.coverage)
      result_.coverage = std::min(result_.coverage.value_or(1), *summary.coverage);
    if (!summary.unproven.empty()) unproven = summary.unproven;
    summary.dump.rank = static_cast<int>(rank);
    if (settings_.dump) result_.dump.push_back(std::move(summary.dump));
  }
  for (std::size_t group = 0; group < samples_.size(); ++group) {
    const Figures figures = figures_of(group);
    result_.groups.push_back({program_.partition->groups[group], figures});
    if (result_.figures && figures.time_us.median <= result_.figures->time_us.median) continue;
    result_.figures = figures;
    result_.samples_us = thinned(samples_[group]);
  }
  errors_.add(findings);
  errors_.write_to(result_);
  for (GroupResult& group : result_.groups) {
    group.status = status_of(
        std::ranges::any_of(group.ranks, [&](int rank) { return errors_.has_wrong(rank); }));
  }
  result_.slowest_rank = slowest_rank_.find();
  result_.warmup_calls = schedule_.warmup_calls();
  result_.samples = slowest_.size();
  result_.status = status_of(errors_.wrong_calls() > 0);
  if (result_.status == Status::kError && result_.reason.empty())
    result_.reason = "some of its calls were never checked";
  if (result_.status == Status::kPass && !unproven.empty()) {
    result_.status = Status::kSkipped;
    result_.reason = unproven;
  }
  return std::move(result_);
}

}  // namespace collbench
