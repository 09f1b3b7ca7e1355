#include "transports/call/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "base/errors.h"
#include "base/text.h"

namespace collbench {
namespace {

constexpr std::size_t kMostDimensions = 16;
constexpr std::size_t kMostElements = std::size_t{1} << 40;

bool splits(const Traits& traits) { return traits.input == Extent::kBlockPerMember; }
bool joins(const Traits& traits) { return traits.output == Extent::kBlockPerMember; }

}  // namespace

Shape parse_shape(std::string_view text, std::string_view option) {
  std::string lower(text);
  std::ranges::replace(lower, 'X', 'x');
  Shape shape;
  for (const std::string_view length : split(lower, 'x')) {
    const std::size_t room = kMostElements / elements_before(shape);
    shape.push_back(parse_whole(length, fmt::format("{}: each length in 4x6", option), 1, room));
    if (shape.size() <= kMostDimensions) continue;
    throw UsageError("{} takes at most {} dimensions", option, kMostDimensions);
  }
  return shape;
}

std::string shape_text(const Shape& shape) { return fmt::format("{}", fmt::join(shape, "x")); }

std::size_t elements_before(const Shape& shape, std::size_t dim) {
  const auto lengths = std::span(shape).first(std::min(dim, shape.size()));
  return std::accumulate(lengths.begin(), lengths.end(), std::size_t{1}, std::multiplies{});
}

Flow box_flow(const Corner& output, const Corner& input, const Shape& extent) {
  Flow flow{.output = {0, 1}};
  std::size_t output_stride = 1;
  std::size_t input_stride = 1;
  for (std::size_t d = extent.size(); d-- > 0;) {
    flow.output.offset += output.origin[d] * output_stride;
    flow.input_offset += input.origin[d] * input_stride;
    if (output_stride == flow.output.count && input_stride == flow.output.count) {
      flow.output.count *= extent[d];
    } else if (extent[d] > 1) {
      flow.repeats.push_back({extent[d], output_stride, input_stride});
    }
    output_stride *= output.tensor[d];
    input_stride *= input.tensor[d];
  }
  return flow;
}

std::vector<Flow> packed_flows(Corner box, Shape extent, std::size_t dim, int pieces) {
  extent[dim] /= pieces;
  std::vector<Flow> flows;
  for (int piece = 0; piece < pieces; ++piece, box.origin[dim] += extent[dim]) {
    flows.push_back(box_flow({extent}, box, extent));
    flows.back().output.offset += piece * elements_before(extent);
  }
  return flows;
}

Shape TensorForm::block_shape(const Traits& traits, int members) const {
  Shape block = shape;
  if (splits(traits)) block[split_dim] /= members;
  return block;
}

Shape TensorForm::output_shape(const Traits& traits, int members) const {
  Shape output = block_shape(traits, members);
  if (joins(traits)) output[join_dim] *= members;
  return output;
}

std::size_t TensorForm::split_rows(const Traits& traits, int members) const {
  return splits(traits) && members > 1 ? elements_before(shape, split_dim) : 1;
}

std::size_t TensorForm::join_rows(const Traits& traits, int members) const {
  return joins(traits) && members > 1 ? elements_before(block_shape(traits, members), join_dim) : 1;
}

// The flat flows say which block goes where. Only the blocks' places in memory change.
std::vector<Flow> tensor_flows_to(const Call& call, const TensorForm& form, int member) {
  const Shape block = form.block_shape(call.traits(), call.members);
  std::vector<Flow> flows = flows_to(call, member);
  for (Flow& flow : flows) {
    Corner output{form.output_shape(call.traits(), call.members)};
    Corner input{form.shape};
    output.origin[form.join_dim] = flow.output.offset / call.count * block[form.join_dim];
    input.origin[form.split_dim] = flow.input_offset / call.count * block[form.split_dim];
    Flow box = box_flow(output, input, block);
    box.source = flow.source;
    box.member = flow.member;
    flow = std::move(box);
  }
  return flows;
}

}  // namespace collbench
