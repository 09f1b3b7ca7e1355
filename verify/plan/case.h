#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/records/report.h"
#include "transports/call/tensor.h"
#include "transports/faults/injection.h"
#include "transports/groups/pairs.h"
#include "verify/plan/reshard.h"
#include "verify/plan/step.h"

namespace collbench {

/// What the inputs hold.
enum class Data : std::uint8_t { kOrdinal, kRank, kOnes, kRandom, kEqual, kOverflow };

std::string_view name_of(Data data);
Data parse_data(std::string_view word);

constexpr double kDefaultSkew = 0.5;

/// One of the buffers of a call that takes several.
struct Tensor {
  std::size_t count = 0;               ///< As in Call.
  std::optional<DataType> dtype = {};  ///< By default, the case's.
};

/// How a case is to be shown and judged. None of it is part of the id.
struct Terms {
  std::string scenario = {};
  std::string axes = {};  ///< Of the mesh, which its groups span.
  std::string skip_reason = {};
  std::string known_failure = {};           ///< Why wrong data is expected.
  std::vector<ErrorKind> known_kinds = {};  ///< Empty if any kind is.
  std::optional<double> tolerance = {};     ///< Relative, for float reductions.
  std::optional<double> max_latency_us = {};
  std::optional<double> min_busbw_gb_s = {};
  std::vector<std::string> limits = {};  ///< The options that set those two.
  std::optional<Injection> injection = {};
  bool is_selftest = false;
};

/// One row of the table, as plain values.
struct Case {
  Collective collective = Collective::kBarrier;
  std::shared_ptr<const Partition> partition = {};
  DataType dtype = DataType::kFloat32;
  Op op = Op::kSum;
  int root = 0;
  Pairing pairing = {};
  double skew = kDefaultSkew;
  std::size_t offset = 0;
  Data data = Data::kOrdinal;
  bool in_place = false;
  std::size_t count = 0;    ///< As in Call; of all tensors together.
  std::uint64_t bytes = 0;  ///< Of the larger of a rank's two buffers.

  std::optional<TensorForm> form = {};
  std::vector<Tensor> tensors = {};
  bool separate = false;  ///< The tensors are calls of their own, with nothing between them.
  int in_flight = 0;
  bool onto_zeros = false;
  bool premultiplies = false;  ///< With `op` a sum.
  int aggregate = 1;           ///< Calls that go to the library as one group.
  bool graph = false;
  std::shared_ptr<const Case> forward = {};  ///< The case whose gradient this one is.
  /// If set, `collective` is a permute, which likewise has one buffer in and one out.
  std::shared_ptr<const Reshard> reshard = {};
  bool is_drill = false;  ///< It passes only if its injected fault is caught and named.

  int round = 0;  ///< Of a health check, which measures the same groups more than once.

  Terms terms = {};

  const Traits& traits() const { return traits_of(collective); }
  std::string_view name() const { return reshard ? "reshard" : name_of(collective); }
  bool coalesces() const { return tensors.size() > 1 && !separate && !terms.injection; }

  bool aggregates() const { return aggregate > 1 && !terms.injection; }
  /// The calls that go together, of which a batch has a whole number.
  int step() const { return in_flight > 0 ? in_flight : aggregate; }
  std::string_view op_name() const {
    return !traits().reduces ? "none" : premultiplies ? "premulsum" : name_of(op);
  }

  /// One for each tensor.
  std::vector<Call> calls_for(int members) const;
  std::vector<Step> steps_for(const Call& call) const;

  /// Bus bandwidth over algorithm bandwidth.
  double bus_factor(int members) const;
  /// Whether any data moves between the members of a group of this size.
  bool crosses_link(int members) const;
  /// The elements that one call must leave in a rank's outputs, worked out without the flows.
  std::uint64_t output_elements(int rank) const;
  /// Whether the answer may be there before each of `calls` calls, so that one which wrote nothing
  /// would pass.
  bool may_hide_unwritten(std::uint64_t calls) const;
  Case with_default_values() const;
  /// Sets `bytes` from the counts.
  void measure();

  Qualifiers qualifiers() const;
  std::string id() const;

  /// The command and options that plan this case, quoted for a shell.
  std::string command() const;

  /// A result with only the fields that say which case it is.
  Result blank_result() const;
};

}  // namespace collbench
