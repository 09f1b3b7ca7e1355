#include "verify/health/suspect_list.h"

#include <fmt/format.h>

#include <algorithm>

namespace collbench {

void SuspectList::blame(Suspect suspect, UnitStatus status) {
  std::ranges::sort(suspect.ranks);
  std::set<std::string> names;
  for (const int rank : suspect.ranks) names.insert(hosts_[rank]);
  suspect.hosts = {names.begin(), names.end()};
  in_question_.merge(names);
  const Verdict verdict = status == UnitStatus::kWrong ? Verdict::kWrong : Verdict::kSlow;
  const std::size_t place =
      places_.try_emplace({suspect.kind, suspect.ranks}, suspects_.size()).first->second;
  if (place == suspects_.size()) {
    suspects_.push_back(std::move(suspect));
    verdicts_.push_back(verdict);
  } else if (verdict > verdicts_[place]) {
    suspects_[place] = std::move(suspect);
    verdicts_[place] = verdict;
  }
}

void SuspectList::blame_nobody(const std::string& reason, Verdict verdict) {
  clears_nobody_ = true;
  others_.push_back({verdict, reason});
}

void SuspectList::doubt(const std::string& reason, const Group& ranks, Verdict verdict) {
  for (const int rank : ranks) in_question_.insert(hosts_[rank]);
  others_.push_back({verdict, reason});
}

bool SuspectList::has_wrong_data() const {
  return std::ranges::count(verdicts_, Verdict::kWrong) > 0 ||
         std::ranges::count(others_, Verdict::kWrong, &Conclusion::verdict) > 0;
}

bool SuspectList::is_slow(Suspect::Kind kind, Group ranks) const {
  std::ranges::sort(ranks);
  const auto place = places_.find({kind, std::move(ranks)});
  return place != places_.end() && verdicts_[place->second] == Verdict::kSlow;
}

void SuspectList::write_to(Health& health) const {
  std::vector<Conclusion> findings;
  findings.reserve(suspects_.size() + others_.size());
  for (std::size_t i = 0; i < suspects_.size(); ++i)
    findings.push_back({verdicts_[i], suspects_[i].reason});
  findings.insert(findings.end(), others_.begin(), others_.end());
  if (findings.empty()) return;
  const Conclusion& gravest = *std::ranges::max_element(findings, {}, &Conclusion::verdict);
  health.verdict = gravest.verdict;
  health.summary = gravest.summary;
  health.suspects = suspects_;
  if (suspects_.size() > 1) health.summary += fmt::format("; {} suspects in all", suspects_.size());
}

}  // namespace collbench
