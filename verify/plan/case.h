#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "reports/records/report.h"
#include "transports/call/tensor.h"
#include "transports/faults/injection.h"
#include "transports/groups/pairs.h"
#include "verify/plan/data.h"
#include "verify/plan/reshard.h"

namespace collbench {

constexpr double kDefaultSkew = 0.5;

/// One of the buffers of a call that takes several.
struct Tensor {
  std::size_t count = 0;               ///< As in Call.
  std::optional<DataType> dtype = {};  ///< By default, the case's.
};

struct FlatBuffer {};

struct TensorList {
  std::vector<Tensor> tensors;
  bool separate = false;  ///< The tensors are calls of their own, with nothing between them.
};

/// One collective, for groups of any size.
struct CollectiveSpec {
  Collective collective = Collective::kBarrier;
  DataType dtype = DataType::kFloat32;
  Op op = Op::kSum;
  bool premultiplies = false;  ///< With `op` a sum.
  int root = 0;
  Pairing pairing = {};
  double skew = kDefaultSkew;
  bool reversed = false;  ///< As in Call.
  std::size_t offset = 0;
  Data data = Data::kOrdinal;
  bool onto_zeros = false;
  bool in_place = false;
  std::size_t count = 0;  ///< As in Call; of all tensors together.
  std::variant<FlatBuffer, TensorForm, TensorList> operands = {};
  std::shared_ptr<const SendMatrix> matrix = {};  ///< As in Call, instead of `skew`.

  const Traits& traits() const { return traits_of(collective); }
  std::string_view op_name() const {
    return !traits().reduces ? "none" : premultiplies ? "premulsum" : name_of(op);
  }

  /// One for each tensor.
  std::vector<Call> calls_for(int members) const;
  /// Of the larger of a member's two buffers, over all tensors.
  std::uint64_t bytes_for(int members) const;
};

/// The collective that autograd runs on the gradient of another's output.
struct GradientSpec {
  CollectiveSpec forward;
  CollectiveSpec backward;
};

struct ReshardSpec {
  std::shared_ptr<const Reshard> reshard;
  DataType dtype;
};

struct Case;

/// Collectives that are made back to back, each on its own groups.
struct SequenceSpec {
  std::shared_ptr<const std::vector<Case>> calls;
  std::vector<std::uint32_t> order;  ///< Indexes `calls`.
  std::uint64_t hash = 0;            ///< Of their ids, in order.
};

/// Where a replayed case comes from.
struct TraceOrigin {
  std::uint64_t weight = 0;                         ///< How often one member made it.
  std::uint64_t first_call = 0;                     ///< Its first place in the trace, from 1.
  std::uint64_t first_step = 0;                     ///< From 1, or 0 if the trace is one step.
  std::shared_ptr<const std::string> command = {};  ///< That plans the whole replay.
};

/// How a case is to be shown and judged. Only a drill's kind of fault is part of the id.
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
  std::optional<TraceOrigin> origin = {};
};

/// What was asked for: one row of the table, as plain values. `lower` turns it into what runs.
struct Case {
  std::variant<CollectiveSpec, GradientSpec, ReshardSpec, SequenceSpec> work = {};
  std::shared_ptr<const Partition> partition = {};
  int in_flight = 0;  ///< Calls that have all started before any is waited for.
  int aggregate = 1;  ///< Calls that go to the library as one group.
  bool graph = false;
  std::uint64_t bytes = 0;  ///< Of the larger of a rank's two buffers.
  int round = 0;            ///< Of a health check, which measures the same groups more than once.
  Terms terms = {};
  /// If it is timed and reported in larger groups than those that it runs in.
  std::shared_ptr<const Partition> timed_groups = {};

  /// The one collective that it times; null for a reshard or a sequence.
  const CollectiveSpec* collective() const;
  /// One for each tensor; none for a barrier. A sequence gives each of its types once.
  std::vector<DataType> dtypes() const;
  /// A bound on the elements in the larger of a rank's two buffers.
  std::uint64_t most_elements() const;

  /// It passes only if its injected fault is caught and named.
  bool is_drill() const { return terms.is_selftest && terms.injection; }

  /// Bus bandwidth over algorithm bandwidth.
  double bus_factor(int members) const;
  /// Whether any data moves between the members of a group of this size.
  bool crosses_link(int members) const;

  std::string id() const;

  /// The command and options that plan this case, quoted for a shell.
  std::string command() const;

  /// A result with only the fields that say which case it is.
  Result blank_result() const;
};

}  // namespace collbench
