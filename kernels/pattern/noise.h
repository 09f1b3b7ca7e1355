#pragma once

#include <cstdint>

#include "base/hash.h"
#include "kernels/elements/portable.h"

namespace collbench {

/// The number of a word in its stream. It comes in halves so that a loop over 32-bit words needs
/// no 64-bit lanes.
template <typename Word>
struct WordIndex {
  Word low;
  Word high;

  COLLBENCH_INLINE static WordIndex of(std::uint64_t index) {
    return {static_cast<Word>(index), static_cast<Word>(sizeof(Word) == 4 ? index >> 32 : 0)};
  }
};

/// Random bits for each word of a stream.
template <typename Word>
struct Noise {
  Word start;
  Word twist;  ///< Keeps two streams from being shifted copies of each other.

  COLLBENCH_INLINE Word operator()(WordIndex<Word> at) const {
    constexpr int kHalf = 4 * sizeof(Word);
    Word x = at.low * kGolden<Word> + start;
    x = (x ^ (x >> kHalf) ^ (twist + at.high * kGolden<Word>)) *
        static_cast<Word>(0xD6E8FEB87FEB352DULL);
    // The 64-bit multiplication is slow in vectors, and one already mixes twice the bits.
    if constexpr (sizeof(Word) == 4) x = (x ^ (x >> 15)) * 0x846CA68BU;
    return x ^ (x >> kHalf);
  }
};

/// Gives each member of a group a role for each word: 0 leads, and the rest count on from there
/// around the group. The lead visits every member within about twice as many words as members.
template <typename Word>
struct Rotation {
  Word phase = 0;
  std::uint32_t members = 1;
  std::uint32_t position = 0;

  COLLBENCH_INLINE Word leader(WordIndex<Word> at) const {
    const std::uint64_t turn = (at.low * kGolden<Word> + phase) >> (8 * sizeof(Word) - 32);
    return static_cast<Word>((turn * members) >> 32);
  }

  COLLBENCH_INLINE Word role(WordIndex<Word> at) const {
    const Word ahead = position - leader(at);
    const Word wrapped = ahead + members;
    return wrapped < ahead ? wrapped : ahead;
  }
};

}  // namespace collbench
