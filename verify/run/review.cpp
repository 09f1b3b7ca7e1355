#include "verify/run/review.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/base/text.h"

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

void review_limits(const Terms& terms, Result& result) {
  const GroupResult* worst = nullptr;
  for (GroupResult& group : result.groups) {
    if (group.status == Status::kWrong || shortfall(terms, group.figures).empty()) continue;
    group.status = Status::kSlow;
    if (worst == nullptr || group.figures.time_us.median > worst->figures.time_us.median)
      worst = &group;
  }
  if (worst == nullptr || result.status == Status::kWrong) return;
  std::vector<int> ranks = worst->ranks;
  std::sort(ranks.begin(), ranks.end());
  result.status = Status::kSlow;
  result.reason =
      shortfall(terms, worst->figures) +
      (result.groups.size() > 1 ? " on " + numbered("rank", ranks)
                                : fmt::format("; rank {} took longest", *result.slowest_rank));
}

bool names_the_fault(const Injection& injection, const Result& result) {
  if (injection.kind == Injection::Kind::kSlow) {
    return result.status == Status::kSlow && result.slowest_rank == injection.rank;
  }
  return result.status == Status::kWrong &&
         std::ranges::all_of(result.errors, [&](const DataError& error) {
           return name_of(error.kind) == name_of(injection.kind) && error.rank == injection.rank &&
                  error.source_rank == injection.source;
         });
}

void review_drill(const Injection& injection, Result& result) {
  const bool caught = result.status == Status::kWrong || result.status == Status::kSlow;
  const std::string finding = result.errors.empty() ? result.reason : result.errors.front().message;
  const bool named = names_the_fault(injection, result);
  result.status = named ? Status::kPass : Status::kError;
  result.reason = fmt::format("{} was {}{}", injection.text(),
                              named    ? "caught: "
                              : caught ? "caught but misnamed: "
                                       : "not caught",
                              finding);
}

}  // namespace

void review(const Case& item, Result& result) {
  if (result.status == Status::kSkipped) return;
  const Terms& terms = item.terms;
  review_limits(terms, result);
  if (item.is_drill) return review_drill(*terms.injection, result);
  if (result.status == Status::kPass && terms.injection &&
      terms.injection->kind != Injection::Kind::kSlow) {
    result.reason = "the injected fault changed nothing that is checked";
  }
  if (terms.known_failure.empty()) return;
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

}  // namespace collbench
