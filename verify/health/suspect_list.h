#pragma once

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

  void blame(Suspect::Kind kind, Group ranks, UnitStatus status, const std::string& reason);
  /// For what cannot be put down to any part, and so clears none.
  void blame_nobody(const std::string& reason, Verdict verdict = Verdict::kWrong);
  void doubt(const std::string& reason, const Group& ranks);

  bool is_empty() const { return findings_.empty(); }
  bool has_wrong_data() const;
  std::size_t suspects() const { return suspects_.size(); }
  bool is_blamed(const std::string& host) const { return blamed_.contains(host); }
  bool is_in_question(const std::string& host) const { return in_question_.contains(host); }

  /// Sets the verdict, summary and suspects, if there is any finding. The gravest leads.
  void write_to(Health& health) const;

 private:
  std::span<const std::string> hosts_;
  std::vector<Conclusion> findings_;  ///< The suspects' come first.
  std::vector<Suspect> suspects_;
  std::set<std::string> blamed_;
  std::set<std::string> in_question_;
};

}  // namespace collbench
