#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/history/runs.h"

namespace collbench {

/// A series' runs, as one of its cases has them.
struct CaseRuns {
  std::span<const DatedRun* const> runs;
  std::span<const std::optional<double>> times_us;
  std::uint32_t item;

  // The nearest other run that has the case, or else `run` itself.
  std::size_t before(std::size_t run) const;
  std::size_t after(std::size_t run) const;
};

/// How the set-up differs between the run before `first`, and `last`. Noise may shift the date of a
/// change, so it adds what differs within two runs of those.
std::vector<std::string> differences_across(const CaseRuns& own, std::size_t first,
                                            std::size_t last);

}  // namespace collbench
