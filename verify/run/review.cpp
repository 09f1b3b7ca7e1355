#include "verify/run/review.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "verify/plan/demands.h"

namespace collbench {
namespace {

/// Empty if the figures are within the limits.
std::string shortfall(const Terms& terms, const Figures& figures) {
  if (const double median = figures.time_us.median; median > terms.max_latency_us.value_or(median))
    return fmt::format("{:.6g} us is over the limit of {:.6g} us", median, *terms.max_latency_us);
  if (figures.busbw_gb_s >= terms.min_busbw_gb_s.value_or(0)) return {};
  return fmt::format("{:.4g} GB/s is under the limit of {:.6g} GB/s", figures.busbw_gb_s,
                     *terms.min_busbw_gb_s);
}

/// Says whether the limits applied to any group.
bool review_limits(const Case& item, Result& result) {
  const Terms& terms = item.terms;
  if (terms.limits.empty() && !terms.max_latency_us) return false;
  bool is_applied = false;
  const GroupResult* worst = nullptr;
  for (GroupResult& group : result.groups) {
    if (!item.crosses_link(static_cast<int>(group.ranks.size()))) continue;
    is_applied = true;
    if (group.status == Status::kWrong || shortfall(terms, group.figures).empty()) continue;
    group.status = Status::kSlow;
    if (worst == nullptr || group.figures.time_us.median > worst->figures.time_us.median)
      worst = &group;
  }
  if (!is_applied && result.reason.empty())
    result.reason = "it crosses no link, so it has no limit";
  if (worst == nullptr || result.status == Status::kWrong) return is_applied;
  std::vector<int> ranks = worst->ranks;
  std::sort(ranks.begin(), ranks.end());
  result.status = Status::kSlow;
  result.reason = shortfall(terms, worst->figures);
  if (result.groups.size() > 1) {
    result.reason += " on " + numbered("rank", ranks);
  } else if (result.slowest_rank) {
    result.reason += fmt::format("; rank {} took longest", *result.slowest_rank);
  }
  return true;
}

/// A fault in the data has taken effect only if the checks found it, or were told to forgive some.
bool took_effect(const Injection& injection, const Case& item, const Result& result) {
  if (result.status == Status::kWrong) return true;
  using enum Injection::Kind;
  const bool is_slight = injection.kind == kPrecision || injection.kind == kReplicasDiffer;
  const bool forgives =
      result.calls_checked == 0 || (is_slight && (result.tolerance || result.rounding));
  if (injection.kind != kSlow && !forgives) return false;
  return item.partition->places[injection.rank].group >= 0 &&
         injection.call.value_or(0) < result.warmup_calls + result.calls;
}

bool names_the_fault(const Injection& injection, const Result& result) {
  if (injection.kind == Injection::Kind::kSlow)
    return result.status == Status::kSlow && result.slowest_rank == injection.rank;
  return result.status == Status::kWrong &&
         std::ranges::all_of(result.errors, [&](const DataError& error) {
           return name_of(error.kind) == name_of(injection.kind) && error.rank == injection.rank &&
                  error.source_rank == injection.source;
         });
}

void review_drill(const Injection& injection, Result& result) {
  const bool caught = result.status == Status::kWrong || result.status == Status::kSlow;
  const std::string finding = !caught                 ? ""
                              : result.errors.empty() ? result.reason
                                                      : result.errors.front().message;
  const bool named = names_the_fault(injection, result);
  result.status = result.status.as_drill(named);
  result.reason = fmt::format("{} was {}{}", injection.text(),
                              named    ? "caught: "
                              : caught ? "caught but misnamed: "
                                       : "not caught",
                              finding);
}

void review_known_failure(const Terms& terms, Result& result) {
  if (result.status == Status::kPass)
    result.reason = "it passed, though expected to fail: " + terms.known_failure;
  const auto is_known = [&](ErrorKind kind) {
    return terms.known_kinds.empty() || std::ranges::count(terms.known_kinds, kind) > 0;
  };
  if (result.status != Status::kWrong ||
      !std::ranges::all_of(result.error_tallies, is_known, &ErrorTally::kind))
    return;
  result.status = Status::kSkipped;
  result.reason = "it failed as expected: " + terms.known_failure;
}

}  // namespace

void place_errors(const Case& item, Result& result) {
  const std::optional<TraceOrigin>& origin = item.terms.origin;
  if (!origin) return;
  const auto* sequence = std::get_if<SequenceSpec>(&item.work);
  for (DataError& error : result.errors) {
    error.trace_call = origin->first_call + error.instruction;
    error.message = fmt::format(
        "call {} of the trace{}{}: {}", *error.trace_call,
        origin->first_step == 0 ? "" : fmt::format(", in step {}", origin->first_step),
        sequence == nullptr
            ? ""
            : fmt::format(" ({})", (*sequence->calls)[sequence->order.at(error.instruction)].id()),
        error.message);
  }
}

void review(const Case& item, Result& result) {
  if (result.status == Status::kSkipped || result.status == Status::kError) return;
  const Terms& terms = item.terms;
  const bool had_limits = review_limits(item, result);
  if (const std::optional<Injection>& injection = terms.injection) {
    if (took_effect(*injection, item, result)) result.applied = fault_demands(item);
    if (result.status == Status::kPass &&
        (injection->kind != Injection::Kind::kSlow || result.applied.empty()))
      result.reason = "the injected fault changed nothing that is checked";
  }
  if (item.is_drill()) {
    review_drill(*terms.injection, result);
  } else if (!terms.known_failure.empty()) {
    review_known_failure(terms, result);
  }
  if (!item.partition->algorithm.name.empty()) result.applied.emplace_back(kAlgorithmsDemand);
  if (had_limits && result.status != Status::kSkipped)
    result.applied.insert(result.applied.end(), terms.limits.begin(), terms.limits.end());
}

}  // namespace collbench
