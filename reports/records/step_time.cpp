#include "reports/records/step_time.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/hash.h"
#include "base/text.h"

namespace collbench {
namespace {

/// Ranks that share no call, as the stages of a pipeline, work at the same time.
double busiest_rank_us(const Report& report) {
  std::map<int, double> by_rank;
  double most = 0;
  for (const Result& result : report.results) {
    for (const GroupResult& group : result.groups) {
      for (const int rank : group.ranks)
        most = std::max(most, by_rank[rank] += weighted_time_us(result));
    }
  }
  return most;
}

std::string time_text(double us) {
  return us < 1e3   ? fmt::format("{:.4g} us", us)
         : us < 1e6 ? fmt::format("{:.4g} ms", us / 1e3)
                    : fmt::format("{:.4g} s", us / 1e6);
}

}  // namespace

double weighted_time_us(const Result& result) {
  if (!result.figures || result.status == Status::kSkipped) return 0;
  return static_cast<double>(result.weight.value_or(0)) * result.figures->time_us.median;
}

void account_for_workload(Report& report) {
  WorkloadSummary& workload = *report.setup.workload;
  std::erase_if(workload.not_replayed, [](const NotReplayed& own) { return own.is_of_this_run; });
  std::uint64_t known = 0;
  for (const NotReplayed& own : workload.not_replayed) known += own.count;
  std::map<std::string, std::uint64_t> skipped;
  for (const Result& result : report.results) {
    const std::uint64_t calls = result.weight.value_or(0) * result.sequence_calls.value_or(1);
    if (result.status == Status::kSkipped) skipped[result.reason] += calls;
    if (result.status == Status::kSkipped || result.figures) known += calls;
  }
  if (known < workload.calls)
    skipped["--filter left them out, or the run ended before them"] = workload.calls - known;
  for (const auto& [reason, count] : skipped)
    workload.not_replayed.push_back({reason, count, true});
  const double time =
      busiest_rank_us(report) / static_cast<double>(std::max<std::uint64_t>(workload.steps, 1));
  workload.time_us = time > 0 ? std::optional(time) : std::nullopt;
}

std::string replay_text(const Report& report) {
  const WorkloadSummary& workload = *report.setup.workload;
  std::uint64_t replayed = workload.calls;
  for (const NotReplayed& own : workload.not_replayed) replayed -= own.count;
  // Rounded down, so that a part never reads as the whole.
  const double percent =
      std::floor(1000 * static_cast<double>(replayed) / static_cast<double>(workload.calls)) / 10;
  std::string text =
      fmt::format("replayed {} of {} ({:g}%)", replayed, counted(workload.calls, "call"), percent);
  if (const std::string changes = adaptation_text(report.setup); !changes.empty())
    text += ", " + changes;
  return workload.time_us ? fmt::format("{}; {} a step", text, time_text(*workload.time_us)) : text;
}

std::string adaptation_text(const Setup& setup) {
  if (!setup.workload) return "";
  std::string text;
  if (const int ranks = setup.workload->trace_ranks; ranks != setup.world_size)
    text = "mapped from " + counted(ranks, "rank");
  if (const std::uint64_t shrink = setup.workload->shrink; shrink != 1)
    text += fmt::format("{}at 1/{} of its sizes", text.empty() ? "" : " ", shrink);
  return text;
}

std::optional<Result> step_result(const Report& report) {
  const std::optional<WorkloadSummary>& workload = report.setup.workload;
  if (!workload || workload->time_us.value_or(0) <= 0 || report.verdict > Verdict::kSlow ||
      report.verdict == Verdict::kIncomplete)
    return std::nullopt;
  const auto steps = static_cast<double>(std::max<std::uint64_t>(workload->steps, 1));
  Result step{.id = "", .collective = "step", .dtype = "mixed", .op = "none"};
  std::uint64_t hash = 0;
  double bytes = 0;
  double bus_bytes = 0;
  for (const Result& result : report.results) {
    if (weighted_time_us(result) == 0) continue;
    const double weight = static_cast<double>(*result.weight) / steps;
    // A sum, as the order of the cases does not change the step.
    hash += derive(0, fmt::format("{} {:.6g}", result.id, weight));
    bytes += weight * static_cast<double>(result.bytes);
    bus_bytes += 1e3 * result.figures->busbw_gb_s * weighted_time_us(result) / steps;
    // It passes as its cases did, and those are judged on their own.
    if (step.status == Status::kSkipped || result.status < step.status) step.status = result.status;
  }
  const double time = *workload->time_us;
  step.bytes = static_cast<std::uint64_t>(std::min(bytes, 0x1p62));
  step.qualifiers = {{"workload", fmt::format("{:08x}", hash >> 32)}};
  step.id = id_of(step);
  step.figures = {{time, time, time, time}, bytes / time / 1e3, bus_bytes / time / 1e3};
  return step;
}

}  // namespace collbench
