#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "transports/call/tensor.h"
#include "transports/groups/mesh.h"
#include "verify/plan/partition.h"

namespace collbench {

/// For each dimension of a tensor, the mesh axes that it is cut along, the coarsest first. The
/// tensor is replicated along every other axis.
using Layout = std::vector<std::vector<int>>;

/// One stage of a reshard, along one axis of the mesh.
struct AxisMove {
  Layout before;
  TensorForm form;  ///< Of a shard.
  std::shared_ptr<const Partition> partition;
  std::optional<Collective> collective = {};  ///< With none, each member keeps its own block.
  std::size_t count = 0;                      ///< Elements in a block.
};

/// A change of layout of a tensor on a mesh.
class Reshard {
 public:
  /// Layouts are written as "x+y,_". Throws UsageError.
  Reshard(Mesh mesh, Shape global, std::string_view from, std::string_view to);

  const Mesh& mesh() const { return mesh_; }
  const Shape& global() const { return global_; }
  const Layout& from() const { return from_; }
  const Layout& to() const { return to_; }

  std::string mesh_text() const;
  std::string text_of(const Layout& layout) const;
  Shape shard_shape(const Layout& layout) const;
  /// In elements, of the first and the last layout.
  std::size_t largest_shard() const;

  /// Where a rank's shard lies in the global tensor. These know nothing of the moves.
  Corner corner_of(const Layout& layout, int rank) const;
  Flow shard_of(const Layout& layout, int rank) const;

  /// The collectives along mesh axes, and local copies, that make the change.
  const std::vector<AxisMove>& moves() const { return moves_; }

  /// What its collectives put on the bus, over the largest shard.
  double bus_factor() const;

  /// "all_to_all over x, then slice over y".
  const std::string& route() const { return route_; }

 private:
  Layout parse_layout(std::string_view text, std::string_view option) const;
  void plan();
  void move_axis(Layout& layout, int axis, std::optional<std::size_t> off,
                 std::optional<std::size_t> onto);

  Mesh mesh_;
  Shape global_;
  Layout from_;
  Layout to_;
  std::vector<AxisMove> moves_;
  std::string route_;
};

}  // namespace collbench
