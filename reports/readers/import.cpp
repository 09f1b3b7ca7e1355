#include "reports/readers/import.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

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

void Import::add(const LoggedCase& item) {
  if (item.bytes == 0 && traits_of(item.collective).has_data()) return drop("of size 0");
  if (item.time_us <= 0 && item.is_wrong != true) return drop("with a time of 0");
  LoggedRun& own = run();
  Result fresh = result_for(item);
  const auto [place, is_new] = own.places.try_emplace(fresh.id, own.results.size());
  if (is_new && ++cases_ > kMostCases) refuse(fmt::format("has over {} cases", kMostCases));
  Result& result = is_new ? own.results.emplace_back(std::move(fresh)) : own.results[place->second];
  if (result.status != Status::kWrong)
    result.status = StoredStatus::of(!item.is_wrong   ? Status::kUnchecked
                                     : *item.is_wrong ? Status::kWrong
                                                      : Status::kPass);
  if (result.status == Status::kWrong) result.reason = "the log reports wrong values";
  result.calls += item.calls;
  result.calls_per_sample = own.setup.timing == "isolated" ? 1 : item.calls;
  ++result.samples;
  if (item.time_us <= 0 || result.samples_us.size() == kMostSamples) return;
  result.samples_us.push_back(item.time_us);
  Times times = summarise(result.samples_us, false);
  times.min = std::min(times.min, item.min_us.value_or(times.min));
  times.max = std::max(times.max, item.max_us.value_or(times.max));
  const double factor = bus_factor(item.collective, item.members);
  const double algbw = static_cast<double>(result.bytes) / times.median / 1e3;
  result.figures = {times, algbw, algbw * factor};
  // The log's own figure is the better one where a long time was printed with two digits.
  if (!is_new || item.busbw_gb_s.value_or(0) < 1) return;
  if (std::abs(algbw * factor / *item.busbw_gb_s - 1) > 0.06 &&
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
  for (LoggedRun& own : runs_) {
    if (own.results.empty() && own.failure) {
      if (own.failure->verdict == Verdict::kWrong && !kept.empty())
        kept.back().failure = own.failure;
      warnings.push_back(std::string(kLostRunWarning) + own.failure->reason);
    }
    if (own.results.empty()) continue;
    if (kept.empty() || !can_merge(kept.back(), own)) {
      kept.push_back(std::move(own));
      continue;
    }
    LoggedRun& earlier = kept.back();
    earlier.places.merge(own.places);
    std::ranges::move(own.results, std::back_inserter(earlier.results));
    if (own.failure && (!earlier.failure || own.failure->verdict > earlier.failure->verdict))
      earlier.failure = own.failure;
  }
  if (runs_.empty())
    refuse("is neither a collbench report nor the output of nccl-tests, rccl-tests, OSU or IMB");
  if (kept.empty())
    refuse(
        fmt::format("has no rows to import{}{}", warnings.empty() ? "" : ": ", listed(warnings)));
  std::vector<Report> reports;
  for (LoggedRun& own : kept) {
    own.setup.warnings = warnings;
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
