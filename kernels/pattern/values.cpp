#include "kernels/pattern/values.h"

#include <array>
#include <bit>
#include <vector>

#include "kernels/pattern/recipe.h"

namespace collbench {
namespace {

const Recipe& recipe_for(Op op) {
  // In the order of Op.
  constexpr std::array kRecipes = {&kSumRecipe, &kProductRecipe, &kMinRecipe, &kMaxRecipe,
                                   &kMeanRecipe};
  return *kRecipes.at(static_cast<std::size_t>(op));
}

template <typename Word>
int members_seen(Draw draw, int witnesses, std::uint64_t count, std::uint64_t rounds) {
  const std::uint64_t words = (count * size_of(draw.dtype) + sizeof(Word) - 1) / sizeof(Word);
  std::vector<bool> seen(draw.members);
  int total = 0;
  for (; rounds > 0 && total < draw.members; --rounds, ++draw.round) {
    const Rotation<Word> rotation = FormulaParts<Word>{draw}.rotation(0);
    const Echo echo = echo_of(draw);
    for (std::uint64_t word = 0; word < words && total < draw.members; ++word) {
      const std::uint64_t source = echo.source(word * sizeof(Word)) / sizeof(Word);
      const Word leader = rotation.leader(WordIndex<Word>::of(source));
      for (int role = 0; role < witnesses; ++role) {
        const std::size_t position = (leader + role) % draw.members;
        total += seen[position] ? 0 : 1;
        seen[position] = true;
      }
    }
  }
  return total;
}

}  // namespace

std::uint64_t Pattern::element(std::uint64_t index) const { return inlined_element(index); }

Tolerance tolerance_of(DataType dtype, std::uint64_t steps) {
  const Draw draw{dtype};
  const FormulaParts<std::uint64_t> parts{draw};
  return {parts.lanes(steps), ~parts.lanes(low_bits(static_cast<int>(std::bit_width(2 * steps))))};
}

Pattern moved_values(DataType dtype, std::uint64_t key) {
  return build_pattern(
      {dtype, 1, key}, []<typename Word>(const FormulaParts<Word>& parts) -> Formula {
        const Format& format = parts.format;
        if (!format.is_float()) return Plain<Word>{parts.noise(), ~Word{0}, 0};
        // The middle half of the exponents: libraries owe nothing to NaNs and subnormals.
        return Plain<Word>{parts.noise(), static_cast<Word>(~parts.lanes(format.top_bit() >> 1)),
                           parts.lanes(format.top_bit() >> 2)};
      });
}

Pattern rounding_values(DataType dtype, std::uint64_t key, int reach) {
  return build_pattern(
      {dtype, 1, key}, [&]<typename Word>(const FormulaParts<Word>& parts) -> Formula {
        const int bits = reach / 2;
        return Plain<Word>{parts.noise(),
                           parts.sign() | parts.lanes(low_bits(parts.format.mantissa + bits)),
                           parts.exponent(parts.format.bias() - bits)};
      });
}

Pattern constant_values(DataType dtype, std::uint64_t element, std::uint64_t tolerance) {
  Pattern pattern =
      build_pattern({dtype}, [&]<typename Word>(const FormulaParts<Word>& parts) -> Formula {
        return Plain<Word>{{}, 0, parts.lanes(element)};
      });
  pattern.tolerance = tolerance_of(dtype, tolerance);
  return pattern;
}

std::optional<std::string> why_unverifiable(DataType dtype, Op op, int members) {
  return op == Op::kAvg ? why_no_mean(dtype, members) : std::nullopt;
}

Pattern reduction_input(const Draw& draw, Op op, int position) {
  return recipe_for(op).input(draw, position);
}

Pattern reduction_result(const Draw& draw, Op op) { return recipe_for(op).result(draw); }

double reduction_coverage(Draw draw, Op op, std::uint64_t count, std::uint64_t rounds) {
  const int witnesses = recipe_for(op).witnesses(draw);
  const int seen = size_of(draw.dtype) == 8
                       ? members_seen<std::uint64_t>(draw, witnesses, count, rounds)
                       : members_seen<std::uint32_t>(draw, witnesses, count, rounds);
  return static_cast<double>(seen) / draw.members;
}

}  // namespace collbench
