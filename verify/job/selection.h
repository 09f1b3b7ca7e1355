#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/text.h"
#include "transports/faults/injection.h"
#include "verify/plan/limits.h"
#include "verify/plan/profile.h"

namespace collbench {

/// The options that choose among a job's cases, and say how each is judged.
struct Selection {
  Words filters;
  std::vector<Limit> limits;
  Profile profile;
  std::optional<Injection> injection;

  bool includes(const Case& item) const;

  /// Throws a UsageError about a filter that matches none of them.
  void require_matches(std::span<const Case> cases) const;

  /// Sets the limits and the injected fault. Throws a UsageError if they cannot apply.
  void set_terms(std::span<Case> cases, std::size_t ranks) const;
};

/// Throws a UsageError if the cases have too many elements for --dump.
void refuse_large_dump(std::span<const Case> cases, std::size_t ranks);

}  // namespace collbench
