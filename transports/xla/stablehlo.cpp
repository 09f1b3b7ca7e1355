#include "transports/xla/stablehlo.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>
#include <utility>
#include <vector>

#include "base/text.h"
#include "transports/xla/element_types.h"

namespace collbench::xla {
namespace {

using Dimensions = std::vector<std::size_t>;

struct SsaValue {
  std::string name;
  DataType dtype;
  Dimensions shape;

  std::string type() const {
    return fmt::format("tensor<{}{}{}>", fmt::join(shape, "x"), shape.empty() ? "" : "x",
                       element_type_of(dtype).name);
  }
};

std::string_view reducer_name(Op op) {
  // clang-format off
  switch (op) {
    case Op::kProd: return "multiply";
    case Op::kMin: return "minimum";
    case Op::kMax: return "maximum";
    case Op::kSum:
    case Op::kAvg: break;
  }
  // clang-format on
  return "add";
}

class ProgramWriter {
 public:
  explicit ProgramWriter(const Grouping& groups) : groups_(groups) {}

  void add(const Call& call) {
    const Traits& traits = call.traits();
    const std::size_t output = elements_in(call, traits.output);
    SsaValue value = parameter(call.dtype, elements_in(call, traits.input), call.in_place);
    if (!call.in_place && traits.has_data()) parameter(call.dtype, output, true);
    if (!call.shape.empty()) value = reshape(value, call.shape);
    value = collective(call, value);
    if (traits.reduces && call.op == Op::kAvg) value = divide(value, call.members);
    value = reshape(value, {output});
    results_.push_back(value.name);
    result_types_.push_back(value.type());
  }

  std::string text() const {
    return fmt::format("func.func @main({0}) -> ({1}) {{\n{2}  return {3} : {1}\n}}\n",
                       fmt::join(parameters_, ", "), fmt::join(result_types_, ", "), body_,
                       fmt::join(results_, ", "));
  }

 private:
  SsaValue next_value(DataType dtype, Dimensions shape) {
    return {fmt::format("%v{}", values_++), dtype, std::move(shape)};
  }

  SsaValue parameter(DataType dtype, std::size_t count, bool is_donated) {
    SsaValue value = next_value(dtype, {count});
    parameters_.push_back(fmt::format("{}: {}", value.name, value.type()));
    if (is_donated)
      parameters_.back() += fmt::format(" {{tf.aliasing_output = {} : i32}}", results_.size());
    return value;
  }

  SsaValue apply(std::string_view operation, const SsaValue& operand, Dimensions shape,
                 std::string_view details = {}) {
    SsaValue result = next_value(operand.dtype, std::move(shape));
    body_ += fmt::format("  {} = \"stablehlo.{}\"({}) {} : ({}) -> {}\n", result.name, operation,
                         operand.name, details, operand.type(), result.type());
    return result;
  }

  SsaValue reshape(const SsaValue& value, const Dimensions& shape) {
    return value.shape == shape ? value : apply("reshape", value, shape);
  }

  SsaValue divide(const SsaValue& sum, int members) {
    // A narrow type may not hold the size of the group.
    const Format& format = format_of(sum.dtype);
    const DataType integer = format.is_signed ? DataType::kInt64 : DataType::kUInt64;
    const DataType real = format.bits == 64 ? DataType::kFloat64 : DataType::kFloat32;
    const SsaValue wide = next_value(format.is_float() ? real : integer, sum.shape);
    body_ += fmt::format(
        "  {0} = stablehlo.convert {2} : ({3}) -> {1}\n"
        "  {0}_members = stablehlo.constant dense<{4}{5}> : {1}\n"
        "  {0}_quotient = stablehlo.divide {0}, {0}_members : {1}\n"
        "  {0}_mean = stablehlo.convert {0}_quotient : ({1}) -> {3}\n",
        wide.name, wide.type(), sum.name, sum.type(), members, format.is_float() ? ".0" : "");
    return {wide.name + "_mean", sum.dtype, sum.shape};
  }

  std::string replica_groups(const Call& call) const {
    Words rows;
    for (const Group& group : groups_) rows.push_back(fmt::format("[{}]", fmt::join(group, ", ")));
    return fmt::format("replica_groups = dense<[{}]> : tensor<{}x{}xi64>", fmt::join(rows, ", "),
                       groups_.size(), call.members);
  }

  SsaValue reduce(std::string_view operation, const Call& call, const SsaValue& input,
                  Dimensions shape, std::string_view attributes = {}) {
    return apply(operation, input, std::move(shape),
                 fmt::format("({{ ^bb0(%a: {0}, %b: {0}): %c = stablehlo.{1} %a, %b : {0} "
                             "stablehlo.return %c : {0} }}) {{{2}{3}}}",
                             SsaValue{"", call.dtype, {}}.type(), reducer_name(call.op), attributes,
                             replica_groups(call)));
  }

  SsaValue all_gather(const Call& call, const SsaValue& input, std::size_t dim) {
    Dimensions shape = input.shape;
    shape[dim] *= call.members;
    return apply("all_gather", input, shape,
                 fmt::format("{{all_gather_dim = {} : i64, {}}}", dim, replica_groups(call)));
  }

  SsaValue all_to_all(const Call& call, const SsaValue& input, std::size_t join_dim) {
    Dimensions shape = input.shape;
    shape[call.split_dim] /= call.members;
    shape[join_dim] *= call.members;
    return apply("all_to_all", input, shape,
                 fmt::format("{{split_dimension = {} : i64, concat_dimension = {} : i64, "
                             "split_count = {} : i64, {}}}",
                             call.split_dim, join_dim, call.members, replica_groups(call)));
  }

  SsaValue permute(const Call& call, const SsaValue& input) {
    Words pairs;
    for (const Group& group : groups_) {
      for (const auto [source, target] : call.pairs)
        pairs.push_back(fmt::format("[{}, {}]", group[source], group[target]));
    }
    const std::string list = pairs.empty() ? "" : fmt::format("[{}]", fmt::join(pairs, ", "));
    return apply(
        "collective_permute", input, input.shape,
        fmt::format("{{source_target_pairs = dense<{}> : tensor<{}x2xi64>}}", list, pairs.size()));
  }

  /// Of the members' blocks, which lie along `dim`.
  SsaValue block_of_root(const Call& call, const SsaValue& blocks, std::size_t dim) {
    Dimensions shape = blocks.shape;
    shape[dim] /= call.members;
    Dimensions start(shape.size());
    start[dim] = call.root * shape[dim];
    Dimensions limit = shape;
    limit[dim] += start[dim];
    return apply("slice", blocks, shape,
                 fmt::format("{{start_indices = array<i64: {}>, limit_indices = array<i64: {}>, "
                             "strides = array<i64: {}>}}",
                             fmt::join(start, ", "), fmt::join(limit, ", "),
                             fmt::join(Dimensions(shape.size(), 1), ", ")));
  }

  SsaValue collective(const Call& call, const SsaValue& input) {
    switch (call.collective) {
      case Collective::kAllReduce:
      case Collective::kReduce:
      case Collective::kBarrier:
        return reduce("all_reduce", call, input, input.shape);
      case Collective::kReduceScatter: {
        Dimensions shape = input.shape;
        shape[call.split_dim] /= call.members;
        return reduce("reduce_scatter", call, input, shape,
                      fmt::format("scatter_dimension = {} : i64, ", call.split_dim));
      }
      case Collective::kAllGather:
      case Collective::kGather:
        return all_gather(call, input, call.join_dim);
      case Collective::kBroadcast:
        return block_of_root(call, all_gather(call, input, 0), 0);
      case Collective::kAllToAll:
        return all_to_all(call, input, call.join_dim);
      case Collective::kScatter:
        return block_of_root(call, all_to_all(call, input, call.split_dim), call.split_dim);
      case Collective::kPermute:
        return permute(call, input);
      case Collective::kAllGatherV:
      case Collective::kAllToAllV:
        break;
    }
    throw std::logic_error("StableHLO has no ragged collective");
  }

  const Grouping& groups_;
  int values_ = 0;
  Words parameters_;
  std::string body_;
  Words results_;
  Words result_types_;
};

std::string composition_of(Collective collective) {
  switch (collective) {
    case Collective::kReduce:
      return "a whole all_reduce, as XLA has no reduce";
    case Collective::kGather:
      return "a whole all_gather, as XLA has no gather";
    case Collective::kBroadcast:
      return "a whole all_gather and a slice, as XLA has no broadcast on every device";
    case Collective::kScatter:
      return "a whole all_to_all and a slice, as XLA has no scatter";
    case Collective::kBarrier:
      return "an all_reduce of one element, as XLA has no barrier";
    default:
      return "";
  }
}

}  // namespace

Support stablehlo_support(const Call& call) {
  const Traits& traits = call.traits();
  if (traits.ragged) return {"StableHLO has no collective whose blocks differ in length"};
  if (call.in_place && traits.input != traits.output)
    return {"XLA works in place only where the input and the output have the same extent"};
  std::string own_work = composition_of(call.collective);
  if (traits.reduces && call.op == Op::kAvg)
    own_work += std::string(own_work.empty() ? "" : ", and ") + "a division, as XLA has no average";
  return {why_not_plain(call), own_work};
}

std::size_t elements_in(const Call& call, Extent extent) {
  return extent == Extent::kNone ? 1 : extent == Extent::kOneBlock ? call.count : call.total();
}

std::string stablehlo_program(std::span<const Call* const> calls, const Grouping& groups) {
  ProgramWriter writer(groups);
  for (const Call* call : calls) writer.add(*call);
  return writer.text();
}

}  // namespace collbench::xla
