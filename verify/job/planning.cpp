#include "verify/job/planning.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/hash.h"
#include "base/text.h"
#include "verify/plan/sweep.h"
#include "verify/suites/suites.h"

namespace collbench {
namespace {

constexpr std::uint64_t kMostDumpedElements = 4'000'000;

bool is_chosen(const Words& filters, const Case& item) {
  const std::string id = filters.empty() ? "" : item.id();
  return filters.empty() ||
         std::ranges::any_of(filters, [&](auto& glob) { return matches(glob, id, item); });
}

void refuse_idle_filters(const Words& filters, std::span<const Case> cases) {
  for (const std::string& glob : filters) {
    if (std::ranges::any_of(cases, [&](const Case& item) { return is_chosen({glob}, item); }))
      continue;
    throw UsageError(fmt::format("--filter {} matches no case; ids are like {}", quote(glob),
                                 cases.front().id()));
  }
}

void refuse_large_dump(std::span<const Case> cases, std::size_t ranks) {
  std::uint64_t room = kMostDumpedElements / 2 / ranks;
  for (const Case& item : cases) {
    const std::uint64_t elements = item.bytes / (item.tensors.empty() ? size_of(item.dtype) : 1);
    if (elements > room) {
      throw UsageError(
          fmt::format("--dump takes at most {} elements over all cases and ranks; try --counts 8",
                      kMostDumpedElements));
    }
    room -= elements;
  }
}

/// What a soak's filters are tried on before it starts.
std::vector<Case> sample_of_soak(std::span<const std::string> hosts) {
  std::vector<Case> cases(2000);
  for (std::size_t key = 0; key < cases.size(); ++key) cases[key] = drawn_case(key, hosts);
  return cases;
}

}  // namespace

std::vector<Case> plan_cases(const Request& request, std::span<const std::string> hosts) {
  const RunOptions& options = request.options;
  std::vector<Case> cases = request.plan(hosts);
  if (request.purpose == Purpose::kSoak) {
    if (!options.filters.empty()) refuse_idle_filters(options.filters, sample_of_soak(hosts));
  } else {
    refuse_idle_filters(options.filters, cases);
    std::erase_if(cases, [&](const Case& item) { return !is_chosen(options.filters, item); });
  }
  require_runnable(cases);
  apply_limits(options.limits, cases);
  if (options.settings.dump) refuse_large_dump(cases, hosts.size());
  if (!options.injection) return cases;
  if (const int highest = std::max(options.injection->rank, options.injection->source.value_or(0));
      highest >= std::ssize(hosts)) {
    throw UsageError(fmt::format("--inject: rank {} is out of range, as the run has {}", highest,
                                 counted(hosts.size(), "rank")));
  }
  for (Case& item : cases) item.terms.injection = options.injection;
  return cases;
}

std::vector<std::string> profile_warnings(const Request& request,
                                          std::span<const std::string> hosts,
                                          const Platform& platform) {
  if (request.options.profile.empty()) return {};
  std::vector<Case> cases =
      request.purpose == Purpose::kSoak ? sample_of_soak(hosts) : request.plan(hosts);
  return apply_profile(request.options.profile, platform, cases);
}

SoakPlan plan_soak(const Request& request, std::span<const std::string> hosts,
                   const Platform& platform) {
  return SoakPlan{request.soak, [&options = request.options, hosts, &platform](std::uint64_t key) {
                    Case item = drawn_case(key, hosts);
                    while (!is_chosen(options.filters, item))
                      item = drawn_case(key = derive(key, 0), hosts);
                    item.terms.injection = options.injection;
                    apply_profile(options.profile, platform, {&item, 1});
                    return item;
                  }};
}

}  // namespace collbench
