#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "transports/call/flows.h"

namespace collbench {

/// Row-major.
using Shape = std::vector<std::size_t>;

/// Reads "4x6". Throws a UsageError about `option`.
Shape parse_shape(std::string_view text, std::string_view option);
std::string shape_text(const Shape& shape);

/// The product of the dimensions before `dim`; by default, of all.
std::size_t elements_before(const Shape& shape, std::size_t dim = ~std::size_t{0});

/// A corner of a box within a tensor.
struct Corner {
  Shape tensor;
  Shape origin = Shape(tensor.size());
};

/// A flow, with no source yet, between two boxes of the same `extent`.
Flow box_flow(const Corner& output, const Corner& input, const Shape& extent);

/// The flows that cut a box into `pieces` along `dim`, and lay those one after another.
std::vector<Flow> packed_flows(Corner box, Shape extent, std::size_t dim, int pieces);

/// A collective's input as a tensor, with XLA's meaning. An input with a block for each member is
/// cut along `split_dim`, and an output with one is joined along `join_dim`.
struct TensorForm {
  Shape shape;
  std::size_t split_dim = 0;
  std::size_t join_dim = 0;

  Shape block_shape(const Traits& traits, int members) const;
  Shape output_shape(const Traits& traits, int members) const;

  /// Blocks are contiguous, as libraries need them, only where these are 1.
  std::size_t split_rows(const Traits& traits, int members) const;
  std::size_t join_rows(const Traits& traits, int members) const;
};

/// flows_to for a tensor.
std::vector<Flow> tensor_flows_to(const Call& call, const TensorForm& form, int member);

}  // namespace collbench
