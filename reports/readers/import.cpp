#include "reports/readers/import.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/dates.h"
#include "base/errors.h"
#include "base/text.h"
#include "base/version.h"
#include "kernels/elements/data_type.h"
#include "reports/readers/stored_status.h"
#include "reports/records/statistics.h"

namespace collbench {
namespace {

constexpr std::size_t kMostRuns = 10'000;
constexpr std::size_t kMostCases = 200'000;
constexpr std::size_t kMostSamples = 1000;
constexpr std::size_t kMostDropCauses = 20;

Result result_for(const LoggedCase& item) {
  const Traits& traits = traits_of(item.collective);
  Result result{.id = "",
                .collective = std::string(name_of(item.collective)),
                .dtype = traits.has_data() ? item.dtype : "none",
                .op = traits.reduces ? item.op : "none",
                .in_place = item.in_place,
                .qualifiers = item.qualifiers};
  const std::uint64_t blocks = traits.blocked() ? item.members : 1;
  result.bytes = item.bytes * (item.is_for_each_rank ? blocks : 1);
  if (traits.has_data())
    result.count = result.bytes / blocks / size_of(parse_value<DataType>(item.dtype));
  if (traits.rooted != Rooted::kNo) result.root = item.root;
  if (result.root > 0)
    result.qualifiers.emplace(result.qualifiers.begin(), "root", std::to_string(item.root));
  result.id = id_of(result);
  return result;
}

EarnedStatus logged_status(std::optional<bool> is_wrong) {
  return StoredStatus::of(!is_wrong   ? Status::kUnchecked
                          : *is_wrong ? Status::kWrong
                                      : Status::kPass);
}

/// `range` is a case or a group, with the least and the greatest time of its ranks.
Figures logged_figures(Times times, const auto& range, std::uint64_t bytes, double factor) {
  times.min = std::min(times.min, range.min_us.value_or(times.min));
  times.max = std::max(times.max, range.max_us.value_or(times.max));
  const double algbw = static_cast<double>(bytes) / times.median / 1e3;
  return {times, algbw, algbw * factor};
}

void merge_into(LoggedRun& earlier, LoggedRun later) {
  earlier.places.merge(later.places);
  earlier.warnings.merge(later.warnings);
  std::ranges::move(later.results, std::back_inserter(earlier.results));
  if (later.failure) earlier.fail(*later.failure);
  if (earlier.setup.started.empty()) earlier.setup.started = later.setup.started;
}

void note_lost_run(LoggedRun& neighbour, const Interruption& failure) {
  if (!neighbour.failure) neighbour.warnings.insert(std::string(kLostRunWarning) + failure.reason);
  neighbour.fail(failure);
}

bool can_merge(const LoggedRun& a, const LoggedRun& b) {
  const auto key = [](const Setup& s) {
    return std::tie(s.imported_from, s.transport, s.transport_version, s.device, s.world_size,
                    s.timing);
  };
  return key(a.setup) == key(b.setup) && std::ranges::none_of(b.results, [&](const Result& result) {
           return a.places.contains(result.id);
         });
}

Report report_for(LoggedRun run) {
  Report report{.setup = std::move(run.setup), .results = std::move(run.results)};
  report.setup.version = collbench_version();
  report.setup.cases_planned = report.results.size();
  const auto checked = std::ranges::count_if(
      report.results, [](const Result& result) { return result.status != Status::kUnchecked; });
  report.setup.checked = checked > 0;
  conclude(report, run.failure);
  if (report.verdict > Verdict::kUnchecked) return report;
  // nccl-tests never checks some cases in place, which is no reason to call all of a log unchecked.
  report.verdict = checked > 0 ? Verdict::kPass : Verdict::kUnchecked;
  report.summary =
      fmt::format("{} from {}, which checked {} ({}, {})", counted(report.results.size(), "case"),
                  report.setup.imported_from, checked == 0 ? "none" : std::to_string(checked),
                  report.setup.transport, counted(report.setup.world_size, "rank"));
  return report;
}

}  // namespace

void LoggedRun::fail(const Interruption& cause) {
  if (!failure || cause.verdict > failure->verdict) failure = cause;
}

void LoggedRun::note_date(std::string_view text) {
  if (setup.started.empty()) setup.started = date_in(text);
}

void Import::drop(const std::string& why) {
  ++dropped_[dropped_.size() < kMostDropCauses || dropped_.contains(why) ? why : "of other kinds"];
}

void Import::refuse(std::string_view cause) const { throw UsageError("{} {}", path_, cause); }

LoggedRun& Import::begin_run(Setup setup) {
  if (runs_.size() == kMostRuns) refuse(fmt::format("has over {} runs", kMostRuns));
  return runs_.emplace_back(LoggedRun{std::move(setup)});
}

Collective Import::collective(std::optional<Collective> stated) {
  if (stated && hints_.collective && stated != hints_.collective)
    overruled_.insert(fmt::format("ignored --collective, as the log says {}", name_of(*stated)));
  if (!stated && !hints_.collective)
    refuse("does not say which collective it ran; give --collective");
  return stated ? *stated : *hints_.collective;
}

int Import::ranks(int stated) {
  if (stated > 0 && hints_.ranks && stated != hints_.ranks)
    overruled_.insert("ignored --ranks, as the log has its own number");
  if (stated == 0 && !hints_.ranks) refuse("does not say how many ranks ran; give --ranks");
  return stated > 0 ? stated : *hints_.ranks;
}

void Import::add(LoggedRun& run, const LoggedCase& item) {
  if (item.bytes == 0 && traits_of(item.collective).has_data()) {
    if (item.is_wrong == true) run.fail({Verdict::kWrong, "the log reports wrong values"});
    return drop("of size 0");
  }
  if (item.time_us <= 0 && item.is_wrong != true) return drop("with a time of 0");
  Result fresh = result_for(item);
  const auto [place, is_new] = run.places.try_emplace(fresh.id, run.results.size());
  if (is_new && ++cases_ > kMostCases) refuse(fmt::format("has over {} cases", kMostCases));
  Result& result = is_new ? run.results.emplace_back(std::move(fresh)) : run.results[place->second];
  if (result.status != Status::kWrong) result.status = logged_status(item.is_wrong);
  if (result.status == Status::kWrong) result.reason = "the log reports wrong values";
  result.calls += item.calls;
  result.calls_per_sample = run.setup.timing == "isolated" ? 1 : item.calls;
  ++result.samples;
  if (item.time_us <= 0 || result.samples_us.size() == kMostSamples) return;
  result.samples_us.push_back(item.time_us);
  const double factor = bus_factor(item.collective, item.members);
  result.figures = logged_figures(summarise(result.samples_us, false), item, result.bytes, factor);
  for (const LoggedGroup& group : item.groups) {
    const double time = group.time_us;
    if (!is_new || time <= 0) continue;
    result.groups.push_back({group.ranks,
                             logged_figures({time, time, time, time}, group, result.bytes, factor),
                             logged_status(group.is_wrong)});
  }
  // The log's own figure is the better one where a long time was printed with two digits.
  if (!is_new || item.busbw_gb_s.value_or(0) < 1) return;
  if (std::abs(result.figures->busbw_gb_s / *item.busbw_gb_s - 1) > 0.06 &&
      !traits_of(item.collective).ragged) {
    refuse(fmt::format("gives {} GB/s for {} bytes in {} us, which does not fit {} on {}",
                       *item.busbw_gb_s, result.bytes, item.time_us, result.collective,
                       counted(item.members, "rank")));
  }
  result.figures->busbw_gb_s = *item.busbw_gb_s;
}

std::vector<Report> Import::finish() && {
  std::vector<std::string> warnings(overruled_.begin(), overruled_.end());
  for (const auto& [why, count] : dropped_)
    warnings.push_back(fmt::format("dropped {} {}", counted(count, "row"), why));
  std::vector<LoggedRun> kept;
  LoggedRun lost;  // The failure of those since the last run with rows.
  for (LoggedRun& own : runs_) {
    if (own.results.empty()) {
      if (own.failure && !kept.empty()) note_lost_run(kept.back(), *own.failure);
      if (own.failure) lost.fail(*own.failure);
      continue;
    }
    if (const auto failure = std::exchange(lost.failure, {})) note_lost_run(own, *failure);
    if (!kept.empty() && can_merge(kept.back(), own))
      merge_into(kept.back(), std::move(own));
    else
      kept.push_back(std::move(own));
  }
  if (kept.empty() && lost.failure) warnings.insert(warnings.begin(), lost.failure->reason);
  if (runs_.empty())
    refuse("is neither a collbench report nor the output of nccl-tests, rccl-tests, OSU or IMB");
  if (kept.empty() && lost.failure)
    throw RowlessRunError(fmt::format("{} has no rows to import: {}", path_, listed(warnings)),
                          *lost.failure);
  if (kept.empty())
    refuse(
        fmt::format("has no rows to import{}{}", warnings.empty() ? "" : ": ", listed(warnings)));
  std::vector<Report> reports;
  for (LoggedRun& own : kept) {
    own.setup.warnings = warnings;
    std::ranges::copy(own.warnings, std::back_inserter(own.setup.warnings));
    reports.push_back(report_for(std::move(own)));
  }
  return reports;
}

std::optional<double> number_in(std::string_view word) {
  if (word.empty() || word.size() > 32 || word.front() < '0' || word.front() > '9')
    return std::nullopt;
  std::string text(word);
  std::ranges::replace(text, ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() && value <= 0x1p53
             ? std::optional(value)
             : std::nullopt;
}

std::optional<std::uint64_t> count_in(std::string_view word) {
  const std::optional<double> value = number_in(word);
  return value && *value == std::floor(*value) ? std::optional(static_cast<std::uint64_t>(*value))
                                               : std::nullopt;
}

bool has_two_decimals(std::string_view word) {
  return number_in(word) && word.size() >= 4 && word.find_first_of(".,") <= word.size() - 3;
}

std::string date_in(std::string_view text) {
  const std::optional<std::chrono::sys_seconds> date = find_date(text);
  return date ? iso_date(*date) : "";
}

std::optional<Collective> collective_named(std::string_view name) {
  try {
    return parse_value<Collective>(name);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

std::optional<std::string> dtype_named(std::string_view name) {
  try {
    return std::string(name_of(parse_value<DataType>(name)));
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

Qualifiers group_qualifiers(const std::vector<std::vector<int>>& groups, int world_size) {
  if (groups.size() == 1 && std::ssize(groups.front()) == world_size) return {};
  std::string text;
  for (const std::vector<int>& group : groups)
    text += fmt::format("{}{}", text.empty() ? "" : ";", fmt::join(group, ","));
  return {{"groups", shortened(text, groups.size())}};
}

}  // namespace collbench
