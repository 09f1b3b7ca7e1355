#include "verify/run/preflight.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"

namespace collbench {
namespace {

/// What the processes of one host see.
struct HostGpus {
  std::vector<int> ranks;
  std::set<std::string> visible;
  const CudaStatus* failed = nullptr;  ///< Of a process that sees none.

  int in_use(const Launch& launch) const {
    if (launch.device != DeviceKind::kCuda) return 0;
    const int most = static_cast<int>(std::min(ranks.size(), visible.size()));
    return launch.gpus_in_use > 0 ? std::min(most, launch.gpus_in_use) : most;
  }

  /// The cause, and whether it lies in the host rather than in the software or the launch.
  std::pair<std::string, bool> why_short(int expected, const Launch& launch) const {
    if (failed != nullptr) return {failed->problem, !failed->is_software_problem};
    if (std::ssize(visible) < expected) {
      return {fmt::format("its processes see {}; check nvidia-smi, CUDA_VISIBLE_DEVICES and the "
                          "ranks for each host",
                          visible.size()),
              true};
    }
    if (launch.device != DeviceKind::kCuda) return {"this run is on the CPU", false};
    return {fmt::format("it has {}, so start a rank for each", visible.size()), false};
  }
};

}  // namespace

void fields(auto& wire, Fact& f) { wire(f.name, f.value, f.is_option); }

void require_agreement(Control& processes, const std::vector<Fact>& facts,
                       std::span<const std::string> hosts) {
  const Fact problem = decide(processes, facts, [&](const std::vector<std::vector<Fact>>& all) {
    for (std::size_t process = 1; process < all.size(); ++process) {
      for (std::size_t i = 0; i < std::min(facts.size(), all[process].size()); ++i) {
        if (all[process][i].value == facts[i].value) continue;
        const std::size_t rank = process * hosts.size() / all.size();
        return Fact{fmt::format("ranks disagree on {}: rank 0 on {} has {}, and rank {} on {} has "
                                "{}; give all the same",
                                facts[i].name, hosts[0], facts[i].value, rank,
                                hosts[std::min(rank, hosts.size() - 1)], all[process][i].value),
                    "", facts[i].is_option};
      }
    }
    return Fact{};
  });
  if (!problem.name.empty()) throw Disagreement(problem.name, problem.is_option);
}

void require_own_gpus(Control& ranks, const std::string& uuid, std::span<const std::string> hosts) {
  const std::string problem = decide(ranks, uuid, [&](const std::vector<std::string>& all) {
    std::map<std::string, std::size_t> holders;
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      const std::size_t first = holders.try_emplace(all[rank], rank).first->second;
      if (first == rank) continue;
      return fmt::format(
          "ranks {} and {} on {} hold the same GPU, {}; start fewer ranks there, show each its own "
          "with CUDA_VISIBLE_DEVICES, or pass --share-gpu to check results only",
          first, rank, hosts[rank], all[rank]);
    }
    return std::string();
  });
  if (!problem.empty()) throw SharedError(problem, false, FailureSource::kDevice);
}

std::optional<Interruption> shortfall_from(const Expectations& expected, const Launch& launch,
                                           std::span<const std::string> hosts,
                                           std::span<const CudaStatus> cuda) {
  std::map<std::string, HostGpus> by_host;
  for (int rank = 0; rank < std::ssize(hosts); ++rank) {
    HostGpus& host = by_host[hosts[rank]];
    host.ranks.push_back(rank);
    if (!expected.gpus) continue;
    const CudaStatus& status = cuda[rank / launch.ranks_per_process];
    host.visible.insert(status.uuids.begin(), status.uuids.end());
    if (status.gpus == 0) host.failed = &status;
  }
  if (std::ssize(by_host) < expected.hosts.value_or(0)) {
    return Interruption{Verdict::kError,
                        fmt::format("--expect-hosts is {}, but the ranks are on {}; check the "
                                    "launcher's host list and how it places ranks",
                                    *expected.hosts, counted(by_host.size(), "host"))};
  }
  std::optional<Interruption> found;
  for (const auto& [name, host] : by_host) {
    const int in_use = host.in_use(launch);
    if (in_use >= expected.gpus.value_or(0)) continue;
    const auto [cause, is_hosts_fault] = host.why_short(*expected.gpus, launch);
    const std::string reason = fmt::format("--expect-gpus is {}, but {} has {} in use: {}",
                                           *expected.gpus, name, counted(in_use, "GPU"), cause);
    if (!found || (is_hosts_fault && found->suspects.empty()))
      found = {.verdict = Verdict::kError, .reason = reason, .source = FailureSource::kDevice};
    if (is_hosts_fault)
      found->suspects.push_back({Suspect::Kind::kHost, host.ranks, {name}, reason});
  }
  // Where all of several hosts are short, the launch is more likely at fault.
  if (found && by_host.size() > 1 && found->suspects.size() == by_host.size())
    found->suspects.clear();
  return found;
}

}  // namespace collbench
