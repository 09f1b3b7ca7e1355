#pragma once

// The one definition of every value, for host and device. docs/verification.md explains why the
// results are exact.
//
// A formula gives a whole word: one element of 4 or 8 bytes, or several narrower ones in lanes.
// Floats are built from their bits, and no sum or product carries from one lane to the next, so one
// formula serves every type. The constants come from sums.cpp, products.cpp and extremes.cpp.

#include <type_traits>

#include "kernels/elements/small_float.h"
#include "kernels/pattern/noise.h"

namespace collbench {

/// Negates the integer lanes whose top bit is set in `signs`. No lane may be zero.
template <typename Word>
COLLBENCH_INLINE Word negate_lanes(Word lanes, Word signs, int top) {
  const Word ones = signs >> top;
  return (lanes ^ ((signs - ones) | signs)) + ones;
}

/// Some random bits on top of a constant: moved data, and results that were chosen first.
template <typename W>
struct Plain {
  using Word = W;
  Noise<Word> noise;
  Word keep;
  Word add;

  COLLBENCH_INLINE Word operator()(WordIndex<Word> at) const { return (noise(at) & keep) + add; }
};

/// Random bits that a member shares with its neighbours. Each member adds its own link and takes
/// away the next member's, so that the links cancel over the group.
template <typename Word>
struct Links {
  Word own_key;
  Word next_key;
  Word mask;
  int shift;

  COLLBENCH_INLINE Word own(Word random) const { return ((random * own_key) >> shift) & mask; }
  COLLBENCH_INLINE Word next(Word random) const { return ((random * next_key) >> shift) & mask; }
};

/// The terms of a sum: the leader holds most of the result, and followers hold the rest.
template <typename Word>
struct SumTerms {
  Noise<Word> noise;
  Links<Word> links;
  Rotation<Word> rotation;
  Word followers;
  Word lead_keep, lead_add, lead_flip;
  Word follow_keep, follow_add, follow_flip;
  int follow_shift;

  COLLBENCH_INLINE Word lead(Word random, Word next) const {
    return (random & lead_keep) + lead_add + (next ^ lead_flip);
  }

  COLLBENCH_INLINE Word follow(Word random, Word next) const {
    const Word steps = (links.own(random) + (next ^ links.mask)) << follow_shift;
    return ((random & follow_keep) + follow_add + steps) ^ follow_flip;
  }

  /// The term of a role up to `followers`.
  COLLBENCH_INLINE Word term(Word random, Word role) const {
    const Word link = links.next(random);
    const Word next = role == followers ? 0 : link;
    const Word leading = lead(random, next);
    const Word following = follow(random, next);
    return role == 0 ? leading : following;
  }
};

template <typename W>
struct RotatingSum {
  using Word = W;
  SumTerms<Word> terms;

  COLLBENCH_INLINE Word operator()(WordIndex<Word> at) const {
    const Word role = terms.rotation.role(at);
    const Word term = terms.term(terms.noise(at), role);
    return role <= terms.followers ? term : 0;
  }
};

/// A sum's terms times the group's size, so that an integer average has no remainder.
template <typename W>
struct IntegerMean {
  using Word = W;
  SumTerms<Word> terms;
  Word sign;
  int top;

  COLLBENCH_INLINE Word operator()(WordIndex<Word> at) const {
    const Word random = terms.noise(at);
    const Word role = terms.rotation.role(at);
    const Word scaled = terms.term(random, role) * terms.rotation.members;
    const Word term = negate_lanes<Word>(scaled, random & sign, top);
    return role <= terms.followers ? term : 0;
  }
};

/// A float sum over the group's size, rounded. Sum and quotient must both be normal numbers.
template <typename W, int kLaneBits>
struct FloatMean {
  using Word = W;
  using Real = std::conditional_t<sizeof(Word) == 8, double, float>;
  Plain<Word> sum;
  Real reciprocal;
  int widening;  ///< Mantissa bits that Real has and a lane lacks.

  COLLBENCH_INLINE Word operator()(WordIndex<Word> at) const {
    constexpr Word kMagnitude = (Word{1} << (kLaneBits - 1)) - 1;
    const Word half = (Word{1} << widening) >> 1;
    Word lanes = sum(at);
    for (int lane = 0; lane < 8 * int{sizeof(Word)}; lane += kLaneBits) {
      const Word magnitude = (lanes >> lane) & kMagnitude;
      const Real mean = same_bits<Real>(magnitude << widening) * reciprocal;
      lanes ^= (magnitude ^ ((same_bits<Word>(mean) + half) >> widening)) << lane;
    }
    return lanes;
  }
};

/// The leader holds the minimum or maximum, and the others fall short of it by a random gap.
/// Values are drawn as unsigned ranks in the type's order and then turned into its bits.
template <typename W>
struct Extreme {
  using Word = W;
  Plain<Word> best;
  Links<Word> gap;
  Rotation<Word> rotation;
  Word ones;
  Word reverse;     ///< All bits for a minimum.
  Word float_sign;  ///< Negative floats count down from zero.
  Word sign;
  Word add;
  int top;

  COLLBENCH_INLINE Word operator()(WordIndex<Word> at) const {
    const Word random = best.noise(at);
    const Word behind = gap.own(random) + ones;
    const Word order = (best(at) - (rotation.role(at) == 0 ? 0 : behind)) ^ reverse;
    const Word negative = ~order & float_sign;
    return (order ^ (negative - (negative >> top)) ^ sign) + add;
  }
};

/// What every product shares. Role 0 holds a random factor and role 1 a smaller one. Roles up to
/// `followers` hold 2 and the rest 1, and links give every member a random sign.
template <typename Word>
struct Factors {
  Links<Word> signs;
  Rotation<Word> rotation;
  Word followers;
  Word one, two;

  COLLBENCH_INLINE Word pick(Word role, Word first, Word second) const {
    const Word small = role <= followers ? two : one;
    const Word following = role == 1 ? second : small;
    return role == 0 ? first : following;
  }

  COLLBENCH_INLINE Word sign(Word random) const { return signs.own(random) ^ signs.next(random); }
};

template <typename W>
struct FloatFactor {
  using Word = W;
  static constexpr int kRandomExponentBits = 3;
  Plain<Word> first;
  Factors<Word> factors;
  Word exponent_step;

  COLLBENCH_INLINE Word operator()(WordIndex<Word> at) const {
    const Word random = first.noise(at);
    const Word traded = (random >> kRandomExponentBits) & exponent_step;
    return factors.pick(factors.rotation.role(at), first(at) - traded, factors.two + traded) ^
           factors.sign(random);
  }
};

template <typename W, bool kIsResult>
struct IntegerFactor {
  using Word = W;
  Noise<Word> noise;
  Factors<Word> factors;
  Links<Word> second_bits;  ///< One number for the word, as a multiplication cannot vary by lane.
  Word first_keep, second_least;
  int doublings;
  int top;

  COLLBENCH_INLINE Word operator()(WordIndex<Word> at) const {
    const Word random = noise(at);
    const Word first = (random & first_keep) | factors.two;
    const Word second = second_bits.own(random) | second_least;
    const Word sign = random & factors.signs.mask;
    if constexpr (kIsResult) {
      return negate_lanes<Word>((first * second) << doublings, sign, top);
    } else {
      const Word role = factors.rotation.role(at);
      return negate_lanes<Word>(factors.pick(role, first, second * factors.one),
                                factors.sign(random) ^ (role == 0 ? sign : 0), top);
    }
  }
};

}  // namespace collbench
