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
  if (!problem.name.empty()) throw SharedError(problem.name, problem.is_option);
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

void require_expected(const Expectations& expected, std::span<const std::string> hosts,
                      bool has_gpus) {
  std::map<std::string, int> ranks;
  for (const std::string& host : hosts) ++ranks[host];
  if (std::ssize(ranks) < expected.hosts.value_or(0)) {
    throw SharedError(fmt::format("--expect-hosts is {}, but the ranks are on {}; check the "
                                  "launcher's host list and how it places ranks",
                                  *expected.hosts, counted(ranks.size(), "host")),
                      false);
  }
  for (const auto& [host, count] : ranks) {
    const int gpus = has_gpus ? count : 0;
    if (gpus >= expected.gpus.value_or(0)) continue;
    throw SharedError(fmt::format("--expect-gpus is {}, but {} has {} in use; check nvidia-smi, "
                                  "CUDA_VISIBLE_DEVICES and the ranks for each host",
                                  *expected.gpus, host, counted(gpus, "GPU")),
                      false);
  }
}

}  // namespace collbench
