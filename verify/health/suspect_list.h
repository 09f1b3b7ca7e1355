#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "reports/records/report.h"
#include "reports/records/verdict.h"
#include "transports/groups/groups.h"
#include "verify/health/slow_threshold.h"

namespace collbench {

/// What a health check has found. Each finding both sets the verdict and keeps its hosts from being
/// called good, so that the two cannot disagree.
class SuspectList {
 public:
  /// `hosts` is by rank.
  explicit SuspectList(std::span<const std::string> hosts) : hosts_(hosts) {}

  void blame(Suspect::Kind kind, Group ranks, UnitStatus status, const std::string& reason) {
    std::sort(ranks.begin(), ranks.end());
    std::set<std::string> names;
    for (const int rank : ranks) names.insert(hosts_[rank]);
    in_question_.insert(names.begin(), names.end());
    if (kind == Suspect::Kind::kHost) blamed_.insert(names.begin(), names.end());
    findings_.insert(findings_.begin() + std::ssize(suspects_),
                     {status == UnitStatus::kWrong ? Verdict::kWrong : Verdict::kSlow, reason});
    suspects_.push_back({kind, std::move(ranks), {names.begin(), names.end()}, reason});
  }

  /// For what cannot be put down to any part, and so clears none.
  void blame_nobody(const std::string& reason, Verdict verdict = Verdict::kWrong) {
    in_question_.insert(hosts_.begin(), hosts_.end());
    findings_.push_back({verdict, reason});
  }

  void doubt(const std::string& reason, const Group& ranks) {
    for (const int rank : ranks) in_question_.insert(hosts_[rank]);
    findings_.push_back({Verdict::kInconclusive, reason});
  }

  bool is_empty() const { return findings_.empty(); }

  bool has_wrong_data() const {
    return std::ranges::count(findings_, Verdict::kWrong, &Conclusion::verdict) > 0;
  }

  std::size_t suspects() const { return suspects_.size(); }
  bool is_blamed(const std::string& host) const { return blamed_.contains(host); }
  bool is_in_question(const std::string& host) const { return in_question_.contains(host); }

  /// Sets the verdict, summary and suspects, if there is any finding. The gravest leads.
  void write_to(Health& health) const {
    if (findings_.empty()) return;
    const Conclusion& gravest = *std::ranges::max_element(findings_, {}, &Conclusion::verdict);
    health.verdict = gravest.verdict;
    health.summary = gravest.summary;
    health.suspects = suspects_;
    if (suspects_.size() > 1)
      health.summary += fmt::format("; {} suspects in all", suspects_.size());
  }

 private:
  std::span<const std::string> hosts_;
  std::vector<Conclusion> findings_;  ///< The suspects' come first.
  std::vector<Suspect> suspects_;
  std::set<std::string> blamed_;
  std::set<std::string> in_question_;
};

}  // namespace collbench
