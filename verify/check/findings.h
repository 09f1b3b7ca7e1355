#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reports/records/report.h"

namespace collbench {

/// Calls that follow one another with no check between them.
struct Batch {
  std::uint64_t first = 0;  ///< The round of the first.
  int calls = 0;
};

/// Of a result that rounds, which replicas and repeated calls should agree on.
struct Digest {
  std::uint64_t round = 0;
  std::uint64_t hash = 0;
};

/// What one rank's checks turned up.
struct Findings {
  std::vector<std::uint64_t> wrong_calls;
  std::vector<DataError> errors;  ///< Only the first few of a case are described.
  std::vector<Digest> digests;
  std::optional<Rounding> rounding;
};

void fields(auto& wire, DataError& e) {
  wire(e.rank, e.host, e.kind, e.source_rank, e.call, e.buffer, e.index, e.last_index, e.wrong,
       e.expected, e.actual, e.message);
}
void fields(auto& wire, Rounding& r) { wire(r.largest_error, r.bound, r.repeatable); }
void fields(auto& wire, Findings& f) { wire(f.wrong_calls, f.errors, f.digests, f.rounding); }
void fields(auto& wire, RankDump& d) { wire(d.rank, d.input, d.output); }

}  // namespace collbench
