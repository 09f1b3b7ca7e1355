#include "kernels/pattern/sum_split.h"

namespace collbench {
namespace {

SumSplit sum_split(const Draw& draw) {
  const Format& format = format_of(draw.dtype);
  SumSplit split;
  split.field = format.is_float() ? format.mantissa : format.bits - 1;
  split.opposed = format.is_signed && draw.round % 2 == 1;
  if (format.is_float()) {
    split.exponent_bits = std::min(format.exponent_bits() - 1, 4);
    // Even a term of one unit in the last place stays a normal number.
    split.exponent_base = std::max(format.bias() - 4, format.mantissa + 1);
  }
  split.share_among(draw.members - 1);
  return split;
}

Pattern sum_input(const Draw& draw, int position) {
  return build_pattern(draw, [&]<typename Word>(const FormulaParts<Word>& parts) -> Formula {
    return RotatingSum<Word>{terms_of(parts, sum_split(draw), position)};
  });
}

Pattern sum_result(const Draw& draw) {
  return build_pattern(
      draw, [&](const auto& parts) -> Formula { return sum_of(parts, sum_split(draw)); });
}

int sum_witnesses(const Draw& draw) { return sum_split(draw).followers + 1; }

}  // namespace

const Recipe kSumRecipe = {sum_input, sum_result, sum_witnesses};

}  // namespace collbench
