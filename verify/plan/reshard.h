#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "transports/call/tensor.h"
#include "transports/groups/mesh.h"
#include "verify/plan/step.h"

namespace collbench {

/// For each dimension of a tensor, the mesh axes that it is cut along, the coarsest first. The
/// tensor is replicated along every other axis.
using Layout = std::vector<std::vector<int>>;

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

  /// Where a rank's shard lies in the global tensor. It knows nothing of the steps.
  Flow shard_of(const Layout& layout, int rank) const;

  /// The collectives along mesh axes, and local copies, that make the change.
  std::vector<Step> steps(DataType dtype) const;

  /// What a rank gives to the library in the step with this number, which must be a call.
  std::vector<Flow> input_of(std::size_t step, int rank) const;

  /// "all_to_all over x, then slice over y".
  const std::string& route() const { return route_; }

 private:
  /// A shard, cut into `pieces` along `dim`.
  struct CallInput {
    Layout layout;
    std::size_t dim;
    int pieces;
  };

  Corner corner_of(const Layout& layout, int rank) const;
  Layout parse_layout(std::string_view text, std::string_view option) const;
  void plan();
  void move_axis(Layout& layout, int axis, std::optional<std::size_t> off,
                 std::optional<std::size_t> onto);

  Mesh mesh_;
  Shape global_;
  Layout from_;
  Layout to_;
  std::vector<Step> steps_;
  std::map<std::size_t, CallInput> call_inputs_;  ///< By step.
  std::string route_;
};

}  // namespace collbench
