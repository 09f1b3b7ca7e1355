#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "kernels/pattern/echo.h"
#include "kernels/pattern/formulas.h"

namespace collbench {

template <typename... Words>
using FormulaOver =
    std::variant<Plain<Words>..., RotatingSum<Words>..., IntegerMean<Words>..., Extreme<Words>...,
                 FloatFactor<Words>..., IntegerFactor<Words, true>...,
                 IntegerFactor<Words, false>..., FloatMean<Words, 8 * sizeof(Words)>...,
                 FloatMean<std::uint32_t, 16>, FloatMean<std::uint32_t, 8>>;
using Formula = FormulaOver<std::uint32_t, std::uint64_t>;

/// std::visit for host and device.
COLLBENCH_ANY_CALLEE
template <std::size_t kIndex = 0, typename Body>
COLLBENCH_INLINE auto with_formula(const Formula& formula, Body body) {
  if constexpr (kIndex + 1 < std::variant_size_v<Formula>) {
    if (formula.index() != kIndex) return with_formula<kIndex + 1>(formula, body);
  }
  return body(*std::get_if<kIndex>(&formula));
}

/// How far an element's bits may be from the expected ones, in every lane of a word.
struct Tolerance {
  std::uint64_t steps = 0;
  std::uint64_t beyond = ~std::uint64_t{0};  ///< The bits that twice `steps` does not reach.

  /// Not zero if any lane is too far off. Borrows between lanes cannot hide the lowest such lane.
  template <typename Word>
  COLLBENCH_INLINE Word excess(Word actual, Word expected) const {
    const auto slack = static_cast<Word>(steps);
    return ((actual - expected + slack) | (expected - actual + slack)) & static_cast<Word>(beyond);
  }
};

/// An endless stream of elements, any of which costs O(1).
struct Pattern {
  Formula formula;
  std::uint32_t element_bytes = 4;
  Echo echo = {};
  Tolerance tolerance = {};
  std::uint64_t flip = 0;  ///< Bits to invert in every word.

  /// Values that this pattern would accept at no index: what an output holds before the call.
  Pattern poisoned() const {
    return {formula, element_bytes, echo, {}, flip ^ 0xA5A5A5A5A5A5A5A5ULL};
  }

  COLLBENCH_INLINE std::uint64_t element_mask() const {
    return ~std::uint64_t{0} >> (64 - 8 * element_bytes);
  }

  /// `element`, for the device. Each use holds a copy of every formula.
  COLLBENCH_INLINE std::uint64_t inlined_element(std::uint64_t index) const {
    const std::uint64_t byte = echo.source(index * element_bytes);
    return element_mask() & with_formula(formula, [&](const auto& concrete) -> std::uint64_t {
             using Word = typename std::remove_cvref_t<decltype(concrete)>::Word;
             const Word word = concrete(WordIndex<Word>::of(byte / sizeof(Word)));
             return (word ^ static_cast<Word>(flip)) >> (8 * (byte % sizeof(Word)));
           });
  }

  std::uint64_t element(std::uint64_t index) const;

  COLLBENCH_INLINE bool accepts(std::uint64_t actual, std::uint64_t expected) const {
    return (tolerance.excess(actual, expected) & element_mask()) == 0;
  }
};
static_assert(std::is_trivially_copyable_v<Pattern>, "patterns are copied to the GPU as bytes");

/// Memory that holds, or should hold, `count` elements of a pattern from index `first` on.
/// It is aligned for one element.
struct Region {
  std::byte* data = nullptr;
  std::uint64_t count = 0;
  std::uint64_t first = 0;
  Pattern pattern;
};

/// The elements of a region that differ from its pattern, counted from the region's start.
struct Mismatch {
  std::uint64_t wrong = 0;
  std::uint64_t first = ~std::uint64_t{0};
  std::uint64_t last = 0;
  /// Right or wrong. It is counted as they are compared, so a check that did nothing gives 0.
  std::uint64_t examined = 0;

  bool operator==(const Mismatch&) const = default;
};

}  // namespace collbench
