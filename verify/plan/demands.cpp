#include "verify/plan/demands.h"

#include <fmt/format.h>

namespace collbench {
namespace {

constexpr const char* kAnyDrill = "a drill";

}  // namespace

std::vector<std::string> fault_demands(const Case& item) {
  const std::optional<Injection>& injection = item.terms.injection;
  if (!injection) return {};
  if (!item.is_drill()) return {"--inject " + injection->text()};
  return {kAnyDrill, fmt::format("the {} drill", name_of(injection->kind))};
}

std::set<std::string> demands_of(std::span<const Case> cases) {
  std::set<std::string> demands;
  for (const Case& item : cases) {
    demands.insert(item.terms.limits.begin(), item.terms.limits.end());
    for (std::string& demand : fault_demands(item)) demands.insert(std::move(demand));
    if (item.terms.is_selftest) demands.insert(kAnyDrill);
  }
  return demands;
}

}  // namespace collbench
