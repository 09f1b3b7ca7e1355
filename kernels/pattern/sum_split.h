#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/pattern/recipe.h"

namespace collbench {

/// How a sum is shared out, in units of its last place. The result has `field` bits below a
/// float's leading 1 or an integer's top bit. Half of that range is random, and the followers'
/// terms fit in the other half, so that no partial sum rounds or overflows.
struct SumSplit {
  int field = 0;
  int followers = 0;
  int term_bits = 0;  ///< A follower's term is from 2^term_bits to below twice that.

  int exponent_base = 0;   ///< Floats: the lowest exponent field of a result.
  int exponent_bits = 0;   ///< Floats: random bits added to that.
  bool opposed = false;    ///< The followers' sign is not the result's.
  bool magnitude = false;  ///< Integers: no top bit and no zero, so that lanes can be scaled.

  int link_bits() const { return std::max(term_bits - 1, 0); }

  /// The followers' total when the first one's link is zero.
  std::uint64_t least_total() const {
    return followers * ((std::uint64_t{1} << term_bits) + low_bits(link_bits()));
  }
  std::uint64_t most_total() const { return least_total() + low_bits(link_bits()); }

  /// Takes as many followers as fit, up to `wanted`, and then terms as large as fit.
  void share_among(int wanted) {
    const std::uint64_t room = (std::uint64_t{1} << (field - 1)) - (magnitude ? 1 : 0);
    const auto capacity = [&](int bits) {
      const std::uint64_t link = low_bits(std::max(bits - 1, 0));
      return (room - link) / ((std::uint64_t{1} << bits) + link);
    };
    // Below three bits, all followers would hold the same term.
    term_bits = field >= 7 && wanted > 0 ? 3 : 0;
    followers = static_cast<int>(std::min<std::uint64_t>(wanted, capacity(term_bits)));
    while (followers > 0 && term_bits + 1 < field &&
           capacity(term_bits + 1) >= static_cast<std::uint64_t>(followers)) {
      ++term_bits;
    }
  }
};

template <typename Word>
Plain<Word> sum_of(const FormulaParts<Word>& parts, const SumSplit& split) {
  const std::uint64_t top = split.magnitude ? 0 : parts.format.top_bit();
  const std::uint64_t exponents = low_bits(split.exponent_bits) << parts.format.mantissa;
  const std::uint64_t floor = (split.opposed ? 0 : split.most_total()) + (split.magnitude ? 1 : 0);
  return {parts.noise(), parts.lanes(top | exponents | low_bits(split.field - 1)),
          parts.exponent(split.exponent_base) + parts.lanes(floor)};
}

template <typename Word>
SumTerms<Word> terms_of(const FormulaParts<Word>& parts, const SumSplit& split, int position) {
  const Plain<Word> sum = sum_of(parts, split);
  SumTerms<Word> terms{};
  terms.noise = sum.noise;
  terms.links = parts.links(position, split.link_bits());
  terms.rotation = parts.rotation(position);
  terms.followers = split.followers;
  terms.lead_keep = sum.keep;
  terms.lead_add = split.opposed ? sum.add + parts.lanes(split.least_total())
                                 : sum.add - parts.lanes(split.most_total());
  terms.lead_flip = split.opposed ? 0 : terms.links.mask;
  if (parts.format.is_float()) {
    terms.follow_shift = split.field - split.term_bits;
    terms.follow_keep = sum.keep & ~parts.lanes(low_bits(split.field));
    terms.follow_add = parts.exponent(split.exponent_base - terms.follow_shift);
    terms.follow_flip = split.opposed ? parts.sign() : 0;
  } else {
    terms.follow_add = parts.lanes((std::uint64_t{1} << split.term_bits) - (split.opposed ? 1 : 0));
    terms.follow_flip = split.opposed ? ~Word{0} : 0;
  }
  return terms;
}

}  // namespace collbench
