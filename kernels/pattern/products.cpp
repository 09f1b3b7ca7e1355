#include <algorithm>

#include "kernels/pattern/recipe.h"

namespace collbench {
namespace {

/// Members that hold a 2, as far as the type's range allows.
int doublings(const Draw& draw) {
  const Format& format = format_of(draw.dtype);
  const int room = format.is_float() ? std::min(format.bias() - 3, 30) : format.value_bits() / 4;
  return std::clamp(draw.members - 2, 0, room);
}

int product_witnesses(const Draw& draw) { return std::min(draw.members, 2) + doublings(draw); }

template <typename Word>
Factors<Word> factors_of(const FormulaParts<Word>& parts, int position) {
  Links<Word> signs = parts.links(position, 0);
  signs.mask = parts.sign();
  const Format& format = parts.format;
  return {signs, parts.rotation(position), static_cast<Word>(product_witnesses(parts.draw) - 1),
          format.is_float() ? parts.exponent(format.bias()) : parts.lanes(1),
          format.is_float() ? parts.exponent(format.bias() + 1) : parts.lanes(2)};
}

/// The product's exponent is high enough that the first factor stays a normal number.
template <typename Word>
Plain<Word> float_product(const FormulaParts<Word>& parts) {
  const Format& format = parts.format;
  const int lowest = std::max(format.bias() - 4, product_witnesses(parts.draw) + 1);
  const int random_bits = format.mantissa + FloatFactor<Word>::kRandomExponentBits;
  return {parts.noise(), parts.sign() | parts.lanes(low_bits(random_bits)), parts.exponent(lowest)};
}

template <bool kIsResult, typename Word>
Formula integer_factor(const FormulaParts<Word>& parts, int position) {
  const Draw& draw = parts.draw;
  const int value_bits = parts.format.value_bits();
  const int second_bits = draw.members > 1 ? std::max(value_bits / 4, 2) : 0;
  const Links<Word> second = {parts.multiplier(draw.members), 0,
                              static_cast<Word>(low_bits(second_bits)),
                              8 * int{sizeof(Word)} - std::max(second_bits, 1)};
  return IntegerFactor<Word, kIsResult>{
      .noise = parts.noise(),
      .factors = factors_of(parts, position),
      .second_bits = second,
      .first_keep = parts.lanes(low_bits(value_bits - second_bits - doublings(draw))),
      .second_least = draw.members > 1 ? Word{2} : Word{1},
      .doublings = doublings(draw),
      .top = parts.format.bits - 1};
}

Pattern product_input(const Draw& draw, int position) {
  return build_pattern(draw, [&]<typename Word>(const FormulaParts<Word>& parts) -> Formula {
    if (!parts.format.is_float()) return integer_factor<false>(parts, position);
    Plain<Word> first = float_product(parts);
    first.add -= parts.exponent(product_witnesses(draw) - 1);
    return FloatFactor<Word>{first, factors_of(parts, position),
                             parts.exponent(draw.members > 1 ? 1 : 0)};
  });
}

Pattern product_result(const Draw& draw) {
  return build_pattern(draw, [](const auto& parts) -> Formula {
    if (parts.format.is_float()) return float_product(parts);
    return integer_factor<true>(parts, 0);
  });
}

}  // namespace

const Recipe kProductRecipe = {product_input, product_result, product_witnesses};

}  // namespace collbench
