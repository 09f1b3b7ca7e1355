#include "verify/job/selection.h"

#include <algorithm>

#include "base/errors.h"
#include "verify/plan/sweep.h"

namespace collbench {
namespace {

constexpr std::uint64_t kMostDumpedElements = 4'000'000;

bool is_chosen(const Words& filters, const Case& item) {
  const std::string id = filters.empty() ? "" : item.id();
  return filters.empty() ||
         std::ranges::any_of(filters, [&](auto& glob) { return matches(glob, id, item); });
}

}  // namespace

bool Selection::includes(const Case& item) const { return is_chosen(filters, item); }

void Selection::require_matches(std::span<const Case> cases) const {
  for (const std::string& glob : filters) {
    if (std::ranges::any_of(cases, [&](const Case& item) { return is_chosen({glob}, item); }))
      continue;
    throw UsageError("--filter {} matches no case; ids are like {}", quote(glob),
                     cases.front().id());
  }
}

void refuse_large_dump(std::span<const Case> cases, std::size_t ranks) {
  std::uint64_t room = kMostDumpedElements / 2 / ranks;
  for (const Case& item : cases) {
    const std::uint64_t elements = item.most_elements();
    if (elements > room) {
      throw UsageError("--dump takes at most {} elements over all cases and ranks; try --counts 8",
                       kMostDumpedElements);
    }
    room -= elements;
  }
}

void Selection::set_terms(std::span<Case> cases, std::size_t ranks) const {
  require_runnable(cases);
  for (const Limit& limit : limits) apply_limit(limit, cases);
  if (!injection) return;
  if (const std::size_t highest = std::max(injection->rank, injection->source.value_or(0));
      highest >= ranks) {
    throw UsageError("--inject: rank {} is out of range, as the run has {}", highest,
                     counted(ranks, "rank"));
  }
  for (Case& item : cases) item.terms.injection = injection;
}

}  // namespace collbench
