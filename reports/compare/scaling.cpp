#include "reports/compare/scaling.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/dates.h"
#include "base/errors.h"
#include "base/names.h"
#include "base/text.h"
#include "reports/compare/setups.h"
#include "reports/records/statistics.h"
#include "reports/records/verdict.h"

namespace collbench {
namespace {

constexpr std::size_t kMostScalingValues = 100;

std::string value_in(const Report& launch, const std::string& by) {
  if (!is_sweep(launch)) throw UsageError("{} is not of a sweep", launch.source);
  if (launch.setup.shared_gpu)
    throw UsageError("{} is of ranks that shared a GPU, so its times mean nothing", launch.source);
  if (same_name(by, "ranks")) return std::to_string(launch.setup.world_size);
  const Labels& labels = launch.setup.labels;
  if (labels.contains(by)) return labels.at(by);
  throw UsageError("{} has no label {} for --by; it has {}", launch.source, quote(by),
                   labels.empty() ? "none" : labels_text(labels));
}

/// Numbers go by size, and any other values by when they first ran.
std::vector<std::string> ordered_values(std::span<const Report> launches, const std::string& by) {
  std::vector<std::pair<std::int64_t, std::string>> dated;
  for (const Report& launch : launches) {
    const auto date = find_date(launch.setup.started).value_or(std::chrono::sys_seconds{});
    dated.emplace_back(date.time_since_epoch().count(), value_in(launch, by));
  }
  std::ranges::stable_sort(dated, {}, [](const auto& entry) { return entry.first; });
  std::vector<std::string> values;
  for (const auto& [date, value] : dated) {
    if (std::ranges::count(values, value) == 0) values.push_back(value);
    if (values.size() > kMostScalingValues)
      throw UsageError("--by {} has over {} values; 'collbench history' takes any number of runs",
                       by, kMostScalingValues);
  }
  if (std::ranges::all_of(values, [](auto& value) { return number_of(value).has_value(); }))
    std::ranges::stable_sort(values, {}, number_of);
  return values;
}

/// The aspects that make separate lines. One that goes with a label, as ranks do with a number of
/// nodes, is what the plot is about.
std::vector<std::size_t> parting_aspects(std::span<const Report> launches, const std::string& by) {
  std::map<std::string, UnlikeAspects> seen;
  std::set<std::size_t> parting;
  const bool is_by_ranks = same_name(by, "ranks");
  for (const Report& launch : launches) {
    const UnlikeAspects own = unlike_aspects(launch.setup);
    const UnlikeAspects& first =
        seen.try_emplace(is_by_ranks ? "" : value_in(launch, by), own).first->second;
    for (std::size_t i = is_by_ranks ? 1 : 0; i < own.size(); ++i)
      if (own.at(i) != first.at(i)) parting.insert(i);
  }
  return {parting.begin(), parting.end()};
}

Scaling::Point point_of(std::size_t value, const std::vector<const Result*>& results) {
  Scaling::Point point{value, std::ranges::max(results, {}, &Result::status)->status,
                       static_cast<int>(results.size())};
  std::vector<double> times;
  std::vector<double> rates;
  for (const Result* const result : results) {
    if (!result->figures) continue;
    times.push_back(result->figures->time_us.median);
    rates.push_back(result->figures->busbw_gb_s);
  }
  if (times.empty() || point.status > Status::kSlow) return point;
  point.time_us = median_of(times);
  point.busbw_gb_s = median_of(rates);
  return point;
}

/// The id that the case has wherever its size was not rounded down.
std::string id_at(const Result& result, std::uint64_t bytes) {
  if (bytes == result.bytes) return result.id;
  Result asked = result;
  asked.bytes = bytes;
  return id_of(asked);
}

}  // namespace

Report scale_by(std::span<const Report> launches, const std::string& by) {
  Scaling scaling{same_name(by, "ranks") ? "ranks" : by, ordered_values(launches, by)};
  const std::vector<std::size_t> parting = parting_aspects(launches, by);
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  std::vector<std::map<std::size_t, std::vector<const Result*>>> results;
  for (const Report& launch : launches) {
    const std::size_t value =
        std::ranges::find(scaling.values, value_in(launch, by)) - scaling.values.begin();
    std::string setup;
    for (const std::size_t aspect : parting)
      setup += (setup.empty() ? "" : ", ") + unlike_aspects(launch.setup).at(aspect);
    std::set<std::string> ids;
    for (const Result& result : launch.results) ids.insert(result.id);
    for (const Result& result : launch.results) {
      if (result.status == Status::kSkipped) continue;
      std::uint64_t bytes = nominal_bytes(result, launch.setup);
      if (!ids.insert(id_at(result, bytes)).second) bytes = result.bytes;
      const auto [place, is_new] = places.try_emplace({setup, id_at(result, bytes)}, places.size());
      if (is_new) scaling.rows.push_back({place->first.second, setup, bytes});
      results.resize(places.size());
      results[place->second][value].push_back(&result);
    }
  }
  for (std::size_t row = 0; row < results.size(); ++row) {
    for (const auto& [value, own] : results[row])
      scaling.rows[row].points.push_back(point_of(value, own));
  }
  const Report& worst = *std::ranges::max_element(launches, {}, &Report::verdict);
  Report report{worst.verdict,
                fmt::format("{} from {}, by {}", counted(scaling.rows.size(), "case"),
                            counted(launches.size(), "report"), scaling.by)};
  if (worst.verdict > Verdict::kUnchecked)
    report.summary += fmt::format("; {} says: {}", worst.source, worst.summary);
  for (const Report& launch : launches) {
    if (launch.setup.imported_from.empty()) continue;
    for (const std::string& warning : launch.setup.warnings)
      report.setup.warnings.push_back(launch.source + ": " + warning);
  }
  report.scaling = std::move(scaling);
  return report;
}

}  // namespace collbench
