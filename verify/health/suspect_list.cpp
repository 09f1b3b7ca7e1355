#include "verify/health/suspect_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace collbench {

void SuspectList::blame(Suspect::Kind kind, Group ranks, UnitStatus status,
                        const std::string& reason) {
  std::sort(ranks.begin(), ranks.end());
  std::set<std::string> names;
  for (const int rank : ranks) names.insert(hosts_[rank]);
  in_question_.insert(names.begin(), names.end());
  if (kind == Suspect::Kind::kHost) blamed_.insert(names.begin(), names.end());
  findings_.insert(findings_.begin() + std::ssize(suspects_),
                   {status == UnitStatus::kWrong ? Verdict::kWrong : Verdict::kSlow, reason});
  suspects_.push_back({kind, std::move(ranks), {names.begin(), names.end()}, reason});
}

void SuspectList::blame_nobody(const std::string& reason, Verdict verdict) {
  in_question_.insert(hosts_.begin(), hosts_.end());
  findings_.push_back({verdict, reason});
}

void SuspectList::doubt(const std::string& reason, const Group& ranks) {
  for (const int rank : ranks) in_question_.insert(hosts_[rank]);
  findings_.push_back({Verdict::kInconclusive, reason});
}

bool SuspectList::has_wrong_data() const {
  return std::ranges::count(findings_, Verdict::kWrong, &Conclusion::verdict) > 0;
}

void SuspectList::write_to(Health& health) const {
  if (findings_.empty()) return;
  const Conclusion& gravest = *std::ranges::max_element(findings_, {}, &Conclusion::verdict);
  health.verdict = gravest.verdict;
  health.summary = gravest.summary;
  health.suspects = suspects_;
  if (suspects_.size() > 1) health.summary += fmt::format("; {} suspects in all", suspects_.size());
}

}  // namespace collbench
