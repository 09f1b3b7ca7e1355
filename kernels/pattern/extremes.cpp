#include "kernels/pattern/recipe.h"

namespace collbench {
namespace {

/// Values lie on both sides of the middle of the type's order, so that members differ in sign or
/// top bit. Floats keep to a few binades, where a sum would not round to the same answer.
template <bool kIsMin>
Pattern extreme_input(const Draw& draw, int position) {
  return build_pattern(draw, [&]<typename Word>(const FormulaParts<Word>& parts) -> Formula {
    const Format& format = parts.format;
    const int spread = format.is_float() ? format.mantissa + 2 : format.bits - 2;
    return Extreme<Word>{.best = {parts.noise(), parts.lanes(low_bits(spread + 1)),
                                  parts.lanes(format.top_bit() - (std::uint64_t{1} << spread))},
                         .gap = parts.links(position, spread),
                         .rotation = parts.rotation(position),
                         .ones = parts.lanes(1),
                         .reverse = kIsMin ? ~Word{0} : 0,
                         .float_sign = format.is_float() ? parts.sign() : 0,
                         .sign = parts.sign(),
                         .add = format.is_float() ? parts.exponent(format.bias() - 4) : 0,
                         .top = format.bits - 1};
  });
}

template <bool kIsMin>
Pattern extreme_result(const Draw& draw) {
  return extreme_input<kIsMin>({draw.dtype, 1, draw.key, draw.round}, 0);
}

int extreme_witnesses(const Draw& /*draw*/) { return 1; }

}  // namespace

const Recipe kMinRecipe = {extreme_input<true>, extreme_result<true>, extreme_witnesses};
const Recipe kMaxRecipe = {extreme_input<false>, extreme_result<false>, extreme_witnesses};

}  // namespace collbench
