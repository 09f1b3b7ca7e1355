#include "verify/health/evidence.h"

#include <algorithm>
#include <cmath>

namespace collbench {

double HealthRequest::busbw_of(double time_us, std::size_t ranks) const {
  return static_cast<double>(probe.bytes) / time_us / 1e3 *
         probe.bus_factor(static_cast<int>(ranks));
}

HealthRequest::StageLimit HealthRequest::limit_for(std::string_view stage,
                                                   std::size_t ranks) const {
  if (!terms.times_count || ranks == 1) return {};
  // On one host, the whole job is the stage inside that host.
  const bool is_host_too =
      stage == "job" && std::ranges::count(hosts, hosts.front()) == std::ssize(hosts);
  StageLimit limit{probe.terms.max_latency_us, {}};
  std::optional<double> busbw;
  for (const Limit& own : terms.stage_limits) {
    if (own.stage != stage && !(is_host_too && own.stage == "host")) continue;
    busbw = std::max(busbw.value_or(0), own.value);
    limit.texts.push_back(own.text);
  }
  if (!busbw) busbw = probe.terms.min_busbw_gb_s;
  if (busbw)
    limit.slowest_us = std::min(limit.slowest_us.value_or(HUGE_VAL), busbw_of(1, ranks) / *busbw);
  limit.texts.insert(limit.texts.end(), probe.terms.limits.begin(), probe.terms.limits.end());
  return limit;
}

bool GroupStage::is_wrong_everywhere() const {
  return name == "host" &&
         2 * std::ranges::count(found.statuses, UnitStatus::kWrong) > std::ssize(groups);
}

double wanted_resolution(const PairStage& stage, double tolerance) {
  const bool is_loaded_uplink = stage.hosts_in_unit > 1;
  return 2 * (is_loaded_uplink ? std::max(tolerance, kUplinkTolerance) : tolerance);
}

bool is_narrower(const PairStage& uplinks, const PairStage& hosts) {
  if (!uplinks.found().threshold || !hosts.found().threshold) return false;
  const auto lane_rate = [](const PairStage& stage) {
    const double time = stage.found().threshold->typical_us - stage.transfers->latency_us;
    return static_cast<double>(stage.transfers->bytes) / std::max(time, 1.0);
  };
  return lane_rate(uplinks) * (1 + kUplinkTolerance) < lane_rate(hosts);
}

}  // namespace collbench
