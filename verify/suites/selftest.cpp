#include "base/errors.h"
#include "verify/plan/sweep.h"
#include "verify/suites/suites.h"

namespace collbench {
namespace {

using Kind = Injection::Kind;

Case drill(Case item, Kind kind) {
  Injection injection{.kind = kind, .rank = 1};
  if (kind == Kind::kMissingContribution || kind == Kind::kDoubledContribution)
    injection.source = 0;
  if (kind == Kind::kReplicasDiffer) std::get<CollectiveSpec>(item.work).data = Data::kRandom;
  if (kind == Kind::kSlow) {
    injection.delay = std::chrono::milliseconds(200);
    item.terms.max_latency_us = 150'000;
  }
  item.terms.injection = injection;
  item.terms.scenario = name_of(kind);
  return item;
}

}  // namespace

std::vector<Case> selftest_suite(std::span<const std::string> hosts) {
  if (hosts.size() < 2)
    throw UsageError("selftest needs at least 2 ranks; on one GPU, add --share-gpu");
  std::vector<Case> cases =
      expand({{Collective::kAllReduce, Collective::kAllGather}, {1024}, true}, hosts);
  for (Case& item : cases) item.terms = {.scenario = "clean", .is_selftest = true};
  const Case reduced = cases[0];
  const Case moved = cases[1];
  for (const Kind kind : all_values<Injection::Kind>()) {
    cases.push_back(drill(reduced, kind));
    if (kind <= Kind::kMissingContribution) cases.push_back(drill(moved, kind));
  }
  return cases;
}

}  // namespace collbench
