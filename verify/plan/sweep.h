#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "transports/groups/mesh.h"
#include "verify/plan/case.h"

namespace collbench {

/// Lists that multiply into cases. A list is ignored by collectives that it does not apply to.
struct Sweep {
  std::vector<Collective> collectives;
  std::vector<std::uint64_t> sizes = {};
  bool sizes_are_counts = false;  ///< Elements of one rank's input, not bytes.
  std::vector<DataType> dtypes = {DataType::kFloat32};
  std::vector<Op> ops = {Op::kSum};
  std::vector<int> roots = {0};          ///< Empty means every position.
  std::vector<std::string> groups = {};  ///< Text, as some forms depend on the ranks' hosts.
  std::optional<Mesh> mesh = {};
  std::vector<std::string> axes = {};
  std::vector<Pairing> pairings = {Pairing{}};
  std::vector<double> skews = {kDefaultSkew};
  std::vector<std::size_t> offsets = {0};
  std::vector<Data> data = {Data::kOrdinal};
  std::vector<bool> in_place = {false};

  std::vector<Shape> shapes = {};     ///< Instead of sizes, as are tensors.
  std::vector<int> dims = {0};        ///< Negative ones count from the last.
  std::vector<int> concat_dims = {};  ///< Empty means the same as the dimension that is split.
  std::vector<std::vector<Tensor>> tensor_lists = {};
  bool separate = false;
  std::vector<int> in_flight = {0};
  bool onto_zeros = false;
  bool backward = false;
  bool premul_sum = false;  ///< One more of the `ops`.
  std::vector<int> aggregates = {1};
  std::vector<bool> graphs = {false};
  /// For all_to_all_v, instead of `skews`. Any sizes scale them.
  std::vector<std::shared_ptr<const SendMatrix>> matrices = {};
  bool has_default_sizes = false;
};

/// The sweep's cases for a world with these hosts and racks by rank, each once. Those that no
/// transport could run are marked as skipped. Throws UsageError.
std::vector<Case> expand(const Sweep& sweep, std::span<const std::string> hosts,
                         std::span<const int> racks = {});

/// A case for each dtype. Throws UsageError.
std::vector<Case> expand(const std::shared_ptr<const Reshard>& reshard,
                         std::span<const DataType> dtypes, int ranks);

/// The count at which the larger buffer has at most `size` bytes, or the input that many elements.
std::size_t count_for(const CollectiveSpec& spec, int members, std::uint64_t size, bool is_count);

/// Why no transport could run the case's one collective; empty if some might.
std::string why_impossible(const Case& item);

/// Throws a UsageError if the options alone rule out every case.
void require_runnable(std::span<const Case> cases);

}  // namespace collbench
