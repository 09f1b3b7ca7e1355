#pragma once

// What the files that choose the formulas' constants share.

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/pattern/values.h"

namespace collbench {

/// One operator's values.
struct Recipe {
  Pattern (*input)(const Draw&, int position);
  Pattern (*result)(const Draw&);
  /// How many members, from the leader on, visibly change each element of the result.
  int (*witnesses)(const Draw&);
};

extern const Recipe kSumRecipe;
extern const Recipe kMeanRecipe;
extern const Recipe kProductRecipe;
extern const Recipe kMinRecipe;
extern const Recipe kMaxRecipe;

std::optional<std::string> why_no_mean(DataType dtype, int members);

constexpr std::uint64_t low_bits(int count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

/// Builds the parts of a formula for one draw.
template <typename Word>
struct FormulaParts {
  const Draw& draw;
  const Format& format = format_of(draw.dtype);
  std::uint64_t round_key = derive(draw.key, draw.round);

  /// `element` in every lane.
  Word lanes(std::uint64_t element) const {
    return static_cast<Word>(element * (~std::uint64_t{0} / low_bits(format.bits)));
  }

  Word sign() const { return format.is_signed ? lanes(format.top_bit()) : 0; }

  Word exponent(int field) const {
    return lanes(static_cast<std::uint64_t>(field) << format.mantissa);
  }

  Noise<Word> noise() const {
    return {static_cast<Word>(round_key), static_cast<Word>(derive(round_key, 0))};
  }

  /// The phase steps by an irrational share of a turn, so that the lead of even one word visits
  /// every member over the rounds.
  Rotation<Word> rotation(int position) const {
    const std::uint64_t phase = draw.key + draw.round * 0x6A09E667F3BCC909ULL;
    return {static_cast<Word>(phase >> (64 - 8 * sizeof(Word))),
            static_cast<std::uint32_t>(draw.members), static_cast<std::uint32_t>(position)};
  }

  /// An odd multiplier that turns the noise into other random bits.
  Word multiplier(int number) const {
    return static_cast<Word>(derive(round_key, 1 + static_cast<std::uint64_t>(number))) | 1U;
  }

  /// Links of `bits` bits, taken from the top of each lane, where a product is best mixed.
  Links<Word> links(int position, int bits) const {
    return {multiplier(position), multiplier((position + 1) % draw.members), lanes(low_bits(bits)),
            bits > 0 ? format.bits - bits : 0};
  }
};

inline Echo echo_of(const Draw& draw) { return Echo::from(derive(draw.key, draw.round)); }

/// Calls `build` with the FormulaParts whose word suits the draw's type, and wraps the formula it
/// gives.
template <typename Build>
Pattern build_pattern(const Draw& draw, Build build) {
  const auto bytes = static_cast<std::uint32_t>(size_of(draw.dtype));
  if (bytes == 8) return {build(FormulaParts<std::uint64_t>{draw}), bytes, echo_of(draw)};
  return {build(FormulaParts<std::uint32_t>{draw}), bytes, echo_of(draw)};
}

}  // namespace collbench
