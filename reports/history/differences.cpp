#include "reports/history/differences.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "base/text.h"

namespace collbench {
namespace {

std::string hosts_only_in(const DatedRun& own, const DatedRun& other) {
  std::vector<std::string> hosts;
  std::ranges::set_difference(own.conditions->hosts, other.conditions->hosts,
                              std::back_inserter(hosts));
  return hosts.empty() ? "none" : listed(hosts);
}

/// What each aspect that differs was and became, by its name.
std::map<std::string, std::string> aspects_changed(const DatedRun& a, const DatedRun& b,
                                                   std::uint32_t item) {
  const auto aspects_of = [&](const DatedRun& run) {
    std::map<std::string, std::string> aspects = run.conditions->aspects;
    aspects.erase("the first host");
    aspects["the calls in a sample"] =
        std::to_string(std::ranges::find(run.times, item, &DatedRun::Time::item)->calls_per_sample);
    return aspects;
  };
  auto before = aspects_of(a);
  auto after = aspects_of(b);
  for (const auto& [name, value] : after) before.try_emplace(name);
  const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
  std::map<std::string, std::string> changed;
  for (const auto& [name, value] : before) {
    if (value != after[name])
      changed[name] = fmt::format("{}, then {}", shown(value), shown(after[name]));
  }
  if (a.conditions->hosts != b.conditions->hosts)
    changed["the hosts"] = hosts_only_in(a, b) + " left, and " + hosts_only_in(b, a) + " came";
  return changed;
}

}  // namespace

std::size_t CaseRuns::before(std::size_t run) const {
  for (std::size_t other = run; other-- > 0;)
    if (times_us[other]) return other;
  return run;
}

std::size_t CaseRuns::after(std::size_t run) const {
  for (std::size_t other = run + 1; other < times_us.size(); ++other)
    if (times_us[other]) return other;
  return run;
}

std::vector<std::string> differences_across(const CaseRuns& own, std::size_t first,
                                            std::size_t last) {
  const auto between = [&](std::size_t a, std::size_t b) {
    return aspects_changed(*own.runs[a], *own.runs[b], own.item);
  };
  const std::size_t old = own.before(first);
  const auto exact = between(old, last);
  std::vector<std::string> lines;
  lines.reserve(exact.size());
  for (const auto& [name, text] : exact) lines.push_back(fmt::format("{}: {}", name, text));
  for (const auto& [name, text] : between(own.before(own.before(old)), own.after(own.after(last))))
    if (!exact.contains(name)) lines.push_back(fmt::format("{}: {} (within two runs)", name, text));
  return lines;
}

}  // namespace collbench
