#pragma once

// What PyTorch's Flight Recorder and its profiler have in common.

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/traces/job_trace.h"

namespace collbench::traces {

using Counts = std::vector<std::uint64_t>;

/// A call in PyTorch's words. What the trace does not give is empty.
struct TorchCall {
  std::string name;    ///< Without the backend, as in "all_reduce" or "send 0->1".
  Counts inputs = {};  ///< The elements of each tensor.
  Counts outputs = {};
  std::vector<std::string> types = {};     ///< The last holds for all further tensors.
  std::optional<std::uint64_t> root = {};  ///< Or the peer.
  /// In rows or in elements.
  Counts input_splits = {};
  Counts output_splits = {};
  bool knows_splits = false;  ///< Then none means an even call.
};

/// Whether a record of this name is only about other calls, as a wait is.
bool is_no_call(std::string_view name);
std::optional<Collective> torch_collective(std::string_view name);

/// The size of the call's group, where its buffers or splits tell it, and otherwise zero.
std::uint64_t members_implied_by(const TorchCall& call);

/// Appends the call to the rank's, or counts it as not replayed and returns false.
bool add_torch_call(const TorchCall& call, std::uint32_t group, RankTrace& rank, JobTrace& job);

/// The elements of each shape in a list. None if any of them is no shape.
Counts counts_of_shapes(const nlohmann::json& shapes);
std::uint64_t total_of(const Counts& counts);

/// The index of the list of global ranks in `value`, or -1 if it has none.
int members_in(const nlohmann::json& value, const RankTrace& rank, JobTrace& job);

}  // namespace collbench::traces
