#pragma once

#include <algorithm>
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

/// A batch, with what the schedule wants of it.
struct PlannedBatch : Batch {
  /// A probe is an untimed call on the default values, for a case whose own could hide a fault.
  enum class Role : std::uint8_t { kWarmup, kTimed, kProbe };

  Role role = Role::kWarmup;
  bool rewrites_inputs = false;  ///< Its calls get new values at the addresses of the last batch's.
};

/// Of a result that rounds, which replicas should agree on.
struct Digest {
  std::uint64_t round = 0;
  std::uint64_t hash = 0;
};

/// Keeps the worse of each figure.
inline void merge(std::optional<Rounding>& total, const Rounding& part) {
  if (!total) total = part;
  total->largest_error = std::max(total->largest_error, part.largest_error);
  total->bound = std::max(total->bound, part.bound);
  if (part.repeatable) total->repeatable = total->repeatable.value_or(true) && *part.repeatable;
}

/// What one rank's checks turned up.
struct Findings {
  std::uint64_t examined = 0;  ///< Elements of outputs, as the checks counted them.
  std::vector<std::uint64_t> wrong_calls = {};
  std::vector<DataError> errors = {};             ///< Only the first few of a case are described.
  std::vector<std::vector<Digest>> digests = {};  ///< By instruction, up to the last that has any.
  std::optional<Rounding> rounding = {};
  /// Changes that earlier calls made to the inputs. They explain the batch's wrong outputs.
  std::vector<DataError> earlier_changes = {};
};

void fields(auto& wire, PlannedBatch& b) { wire(b.first, b.calls, b.role, b.rewrites_inputs); }

void fields(auto& wire, DataError& e) {
  wire(e.rank, e.host, e.kind, e.source_rank, e.call, e.buffer, e.index, e.last_index, e.wrong,
       e.expected, e.actual, e.message, e.instruction);
}
void fields(auto& wire, Rounding& r) { wire(r.largest_error, r.bound, r.repeatable); }
void fields(auto& wire, Findings& f) {
  wire(f.examined, f.wrong_calls, f.errors, f.digests, f.rounding, f.earlier_changes);
}
void fields(auto& wire, RankDump& d) { wire(d.rank, d.input, d.output); }

}  // namespace collbench
