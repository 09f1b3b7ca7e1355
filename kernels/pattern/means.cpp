#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "kernels/pattern/sum_split.h"

namespace collbench {
namespace {

/// Empty where the type cannot hold the group's size times a sum of two terms.
std::optional<SumSplit> integer_split(const Format& format, int members) {
  const std::uint64_t largest = low_bits(format.value_bits()) / members;
  SumSplit split;
  split.magnitude = true;
  split.field = static_cast<int>(std::bit_width(largest));
  if (low_bits(split.field) > largest) --split.field;
  if (split.field < 2) return std::nullopt;
  split.share_among(members - 1);
  return split;
}

/// Empty where a term over the group's size would not be a normal number.
std::optional<SumSplit> float_split(const Format& format, int members) {
  SumSplit split;
  split.field = format.mantissa;
  // Each term costs a rounding, so few contribute to one element.
  const int terms = std::clamp(1 << (format.mantissa / 4), 2, 32);
  split.share_among(std::min(members, terms) - 1);
  const int highest = std::min(format.max_exponent, format.bias() + 15);
  const int lowest = 1 + (split.field - split.term_bits) +
                     static_cast<int>(std::bit_width(static_cast<unsigned>(members)));
  if (lowest > highest) return std::nullopt;
  const auto choices = static_cast<unsigned>(highest - lowest + 1);
  split.exponent_bits = std::min(static_cast<int>(std::bit_width(choices)) - 1, 3);
  split.exponent_base = highest - static_cast<int>(low_bits(split.exponent_bits));
  return split;
}

std::optional<SumSplit> mean_split(DataType dtype, int members) {
  const Format& format = format_of(dtype);
  return format.is_float() ? float_split(format, members) : integer_split(format, members);
}

std::uint64_t tolerance_for(const Draw& draw, const SumSplit& split) {
  if (!format_of(draw.dtype).is_float()) return 0;
  return mean_tolerance(draw.dtype, draw.members, split.followers + 1).value();
}

template <typename Word, int kLaneBits>
Formula float_mean(const FormulaParts<Word>& parts, const SumSplit& split) {
  using Mean = FloatMean<Word, kLaneBits>;
  return Mean{sum_of(parts, split), static_cast<typename Mean::Real>(1.0 / parts.draw.members),
              (sizeof(Word) == 8 ? 52 : 23) - parts.format.mantissa};
}

Pattern mean_input(const Draw& draw, int position) {
  const SumSplit split = mean_split(draw.dtype, draw.members).value();
  return build_pattern(draw, [&]<typename Word>(const FormulaParts<Word>& parts) -> Formula {
    const SumTerms<Word> terms = terms_of(parts, split, position);
    if (parts.format.is_float()) return RotatingSum<Word>{terms};
    return IntegerMean<Word>{terms, parts.sign(), parts.format.bits - 1};
  });
}

Pattern mean_result(const Draw& draw) {
  const SumSplit split = mean_split(draw.dtype, draw.members).value();
  Pattern pattern =
      build_pattern(draw, [&]<typename Word>(const FormulaParts<Word>& parts) -> Formula {
        if (!parts.format.is_float()) {
          // The mean is what the one member of a group with this sum would hold.
          const Plain<Word> sum = sum_of(parts, split);
          SumTerms<Word> alone{};
          alone.noise = sum.noise;
          alone.lead_keep = sum.keep;
          alone.lead_add = sum.add;
          return IntegerMean<Word>{alone, parts.sign(), parts.format.bits - 1};
        }
        if constexpr (sizeof(Word) == 4) {
          if (parts.format.bits == 8) return float_mean<Word, 8>(parts, split);
          if (parts.format.bits == 16) return float_mean<Word, 16>(parts, split);
        }
        return float_mean<Word, 8 * sizeof(Word)>(parts, split);
      });
  pattern.tolerance = tolerance_of(draw.dtype, tolerance_for(draw, split));
  return pattern;
}

int mean_witnesses(const Draw& draw) {
  const SumSplit split = mean_split(draw.dtype, draw.members).value();
  // Dividing can halve a term's worth in last places, and rounding can use up one tolerance.
  const bool followers_show =
      (std::uint64_t{1} << split.term_bits) > 4 * tolerance_for(draw, split);
  return followers_show ? split.followers + 1 : 1;
}

}  // namespace

const Recipe kMeanRecipe = {mean_input, mean_result, mean_witnesses};

// NCCL multiplies each input by 1/n rounded to the type, rounds, and then adds with a rounding at
// each step. Libraries that add first, or in a wider type, stay within the same bound.
std::optional<std::uint64_t> mean_tolerance(DataType dtype, int members, int terms) {
  const Format& format = format_of(dtype);
  const double reciprocal = decode(dtype, encode(dtype, 1.0 / members));
  const double scale_error = std::abs(std::fma(reciprocal, members, -1.0));
  if (scale_error == 0) return 0;
  // One rounding's relative error, which is also the least that a step of the last place is worth.
  const double unit = std::ldexp(1.0, -format.mantissa - 1);
  const double library = std::expm1(std::log1p(scale_error) + terms * std::log1p(unit)) / unit;
  // The expected value is rounded too, and for wide types so is the reciprocal behind it.
  const double ours = format.bits >= 32 ? 0.5 + scale_error / unit : 0.51;
  const auto steps = static_cast<std::uint64_t>(library + ours);
  if (steps > low_bits(format.mantissa)) return std::nullopt;
  return steps;
}

std::optional<std::string> why_no_mean(DataType dtype, int members) {
  const std::optional<SumSplit> split = mean_split(dtype, members);
  if (!format_of(dtype).is_float()) {
    if (split) return std::nullopt;
    return fmt::format("a sum that fits {} averages to almost nothing over {} members",
                       name_of(dtype), members);
  }
  if (split && mean_tolerance(dtype, members, split->followers + 1)) return std::nullopt;
  return fmt::format("rounding in a {} average over {} members could hide a dropped rank",
                     name_of(dtype), members);
}

}  // namespace collbench
