#pragma once

#include <map>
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

  /// It fills in the suspect's hosts. Of two findings against the same ranks, the graver stands, or
  /// else the first.
  void blame(Suspect suspect, UnitStatus status);
  /// For what cannot be put down to any part, and so clears none.
  void blame_nobody(const std::string& reason, Verdict verdict = Verdict::kWrong);
  void doubt(const std::string& reason, const Group& ranks,
             Verdict verdict = Verdict::kInconclusive);

  bool is_empty() const { return suspects_.empty() && others_.empty(); }
  bool has_wrong_data() const;
  bool is_slow(Suspect::Kind kind, Group ranks) const;
  const std::vector<Suspect>& suspects() const { return suspects_; }
  bool is_in_question(const std::string& host) const {
    return clears_nobody_ || in_question_.contains(host);
  }

  /// Sets the verdict, summary and suspects, if there is any finding. The gravest leads.
  void write_to(Health& health) const;

 private:
  std::span<const std::string> hosts_;
  std::vector<Suspect> suspects_;
  std::vector<Verdict> verdicts_;  ///< By suspect.
  std::map<std::pair<Suspect::Kind, Group>, std::size_t> places_;
  std::vector<Conclusion> others_;
  std::set<std::string> in_question_;
  bool clears_nobody_ = false;
};

}  // namespace collbench
