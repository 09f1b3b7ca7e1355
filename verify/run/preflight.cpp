#include "verify/run/preflight.h"

#include <fmt/format.h>

#include <map>

#include "kernels/base/text.h"

namespace collbench {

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
  if (!problem.empty()) throw SharedError(problem, false);
}

std::optional<Interruption> shortfall_from(const Expectations& expected,
                                           std::span<const std::string> hosts, bool has_gpus) {
  std::map<std::string, std::vector<int>> ranks;
  for (int rank = 0; rank < std::ssize(hosts); ++rank) ranks[hosts[rank]].push_back(rank);
  if (std::ssize(ranks) < expected.hosts.value_or(0)) {
    return Interruption{Verdict::kError,
                        fmt::format("--expect-hosts is {}, but the ranks are on {}; check the "
                                    "launcher's host list and how it places ranks",
                                    *expected.hosts, counted(ranks.size(), "host"))};
  }
  std::vector<Suspect> short_hosts;
  for (const auto& [host, own] : ranks) {
    const auto gpus = has_gpus ? std::ssize(own) : 0;
    if (gpus >= expected.gpus.value_or(0)) continue;
    short_hosts.push_back({Suspect::Kind::kHost,
                           own,
                           {host},
                           fmt::format("--expect-gpus is {}, but {} has {} in use", *expected.gpus,
                                       host, counted(gpus, "GPU"))});
  }
  if (short_hosts.empty()) return std::nullopt;
  Interruption found{Verdict::kError,
                     short_hosts.front().reason +
                         "; check nvidia-smi, CUDA_VISIBLE_DEVICES and the ranks for each host"};
  // Where all of several hosts are short, the launch is more likely at fault.
  if (short_hosts.size() < ranks.size() || ranks.size() == 1)
    found.suspects = std::move(short_hosts);
  return found;
}

}  // namespace collbench
