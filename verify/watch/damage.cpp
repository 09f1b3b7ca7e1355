#include "verify/watch/damage.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"

namespace collbench {

Interruption explain_damage(std::span<const int> senders, const Launch& launch,
                            std::span<const std::string> hosts) {
  const int each = launch.ranks_per_process;
  std::vector<int> ranks;
  std::set<std::string> unique;
  for (const int process : senders) {
    for (int own = 0; own < each; ++own) ranks.push_back(process * each + own);
    if (!hosts.empty()) unique.insert(hosts[ranks.back()]);
  }
  const std::vector<std::string> names(unique.begin(), unique.end());
  if (names.size() > 1) {
    return {Verdict::kError,
            fmt::format("control messages from {} all arrived damaged at {}, so suspect that host "
                        "or the library",
                        listed(names), hosts[launch.launcher.process * each])};
  }
  const std::string reason =
      fmt::format("{}{} sent a control message that arrived damaged", numbered("rank", ranks),
                  names.empty() ? "" : " on " + names.front());
  return {Verdict::kError, reason, 0, {{Suspect::Kind::kRank, ranks, names, reason}}};
}

}  // namespace collbench
