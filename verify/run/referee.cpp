#include "verify/run/referee.h"

#include <algorithm>

#include "reports/records/statistics.h"

namespace collbench {
namespace {

constexpr std::size_t kErrorsKept = 64;
constexpr std::size_t kSamplesKept = 1000;

/// At most kSamplesKept, evenly spaced.
std::vector<double> thinned(const std::vector<double>& samples) {
  std::vector<double> kept(std::min(samples.size(), kSamplesKept));
  for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = samples[i * samples.size() / kept.size()];
  return kept;
}

}  // namespace

Referee::Referee(const Case& item, const Settings& settings, int longest_batch,
                 std::string own_work)
    : case_(item),
      settings_(settings),
      schedule_(settings, longest_batch),
      result_(item.blank_result()) {
  result_.own_work = std::move(own_work);
}

Batch Referee::first_batch() { return schedule_.next({}, {}); }

void Referee::note(const Findings& findings) {
  wrong_calls_.insert(findings.wrong_calls.begin(), findings.wrong_calls.end());
  result_.calls_wrong = wrong_calls_.size();
  for (const DataError& error : findings.errors) {
    if (result_.errors.size() < kErrorsKept) result_.errors.push_back(error);
  }
}

Batch Referee::next_batch(Batch batch, const std::vector<Lap>& laps) {
  for (const Lap& lap : laps) note(lap.findings);
  if (schedule_.is_timed()) {
    const Grouping& groups = case_.partition->groups;
    samples_.resize(groups.size());
    slowest_.push_back(0);
    for (std::size_t group = 0; group < groups.size(); ++group) {
      // No call takes no time, whatever a coarse clock says.
      std::chrono::nanoseconds time(1);
      for (const int rank : groups[group]) time = std::max(time, laps[rank].time);
      samples_[group].push_back(static_cast<double>(time.count()) / 1e3 / batch.calls);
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
  return {times, algbw, algbw * bus_factor(case_.collective, members)};
}

Result Referee::conclude(std::vector<Closing> closings) {
  for (std::size_t rank = 0; rank < closings.size(); ++rank) {
    Closing& closing = closings[rank];
    note(closing.findings);
    note(closing.probed);
    if (settings_.check)
      result_.coverage = std::min(result_.coverage.value_or(1), closing.coverage);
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
  result_.calls = schedule_.timed_calls();
  result_.calls_checked = settings_.check ? result_.calls : 0;
  result_.warmup_calls = schedule_.warmup_calls();
  result_.samples = slowest_.size();
  result_.status = settings_.check ? Status::kPass : Status::kUnchecked;
  if (!wrong_calls_.empty()) result_.status = Status::kWrong;
  return std::move(result_);
}

}  // namespace collbench
