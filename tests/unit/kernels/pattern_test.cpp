#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "kernels/pattern/values.h"
#include "tests/support/reference.h"

namespace collbench {
namespace {

using plain::Number;

Number step(Op op, Number a, Number b) {
  if (op == Op::kMin) return std::min(a, b);
  if (op == Op::kMax) return std::max(a, b);
  return op == Op::kProd ? a * b : a + b;
}

/// Every member's input to one reduction.
struct Inputs {
  Inputs(const Draw& draw, Op op)
      : type(plain_type(draw.dtype)), result(reduction_result(draw, op)) {
    for (int position = 0; position < draw.members; ++position) {
      patterns.push_back(reduction_input(draw, op, position));
    }
  }

  std::vector<Number> at(std::uint64_t index) const {
    std::vector<Number> terms;
    for (const Pattern& pattern : patterns) terms.push_back(type.read(pattern.element(index)));
    return terms;
  }

  bool accepts(Number value, std::uint64_t index) const {
    return result.accepts(type.write(value), result.element(index));
  }

  plain::Type type;
  Pattern result;
  std::vector<Pattern> patterns;
};

Number exactly(Op op, const std::vector<Number>& terms, int members) {
  const Number total = std::accumulate(terms.begin() + 1, terms.end(), terms.front(),
                                       [&](Number a, Number b) { return step(op, a, b); });
  return op == Op::kAvg ? total / members : total;
}

/// Whether each step in this order is a value of the type, so that none rounds or overflows.
bool never_rounds(const plain::Type& type, Op op, const std::vector<Number>& terms) {
  Number total = terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i) {
    if (terms[i] == 0 && (op == Op::kSum || op == Op::kAvg)) continue;
    total = step(op, total, terms[i]);
    if (!type.holds(total) || type.round(total) != total) return false;
  }
  return true;
}

Number mean_as_nccl_rounds(const plain::Type& type, const std::vector<Number>& terms) {
  const Number scale = type.round(1.0L / terms.size());
  Number total = 0;
  for (const Number term : terms) {
    if (term != 0) total = type.round(total + type.round(term * scale));
  }
  return total;
}

class ForEachType : public testing::TestWithParam<DataType> {
 protected:
  const plain::Type type_ = plain_type(GetParam());
};

TEST_P(ForEachType, ReductionsAreExactInAnyOrder) {
  std::mt19937 random(1);
  for (const int members : {1, 2, 3, 4, 5, 7, 8, 17, 42, 100, 255, 1024, 65536}) {
    for (const Op op : all_values<Op>()) {
      if (why_unverifiable(GetParam(), op, members)) continue;
      for (const std::uint64_t round : {0, 1}) {
        SCOPED_TRACE(testing::Message()
                     << name_of(op) << " of " << members << " in round " << round);
        const Inputs inputs({GetParam(), members, random(), round}, op);
        for (int sample = 0; sample < std::clamp(4000 / members, 1, 100); ++sample) {
          const std::uint64_t index = sample + (sample % 3 == 2 ? std::uint64_t{5} << 33 : 0);
          std::vector<Number> terms = inputs.at(index);
          ASSERT_TRUE(std::ranges::all_of(terms, [&](Number x) { return type_.holds(x); }));
          ASSERT_TRUE(inputs.accepts(exactly(op, terms, members), index));
          ASSERT_TRUE(inputs.result.tolerance.steps == 0 || (op == Op::kAvg && type_.is_float()));
          // Sorted orders give the largest partial results of each sign.
          for (int order = 0; order < (members > 2000 ? 2 : 4); ++order) {
            if (order == 1 || order == 2) std::stable_sort(terms.begin(), terms.end());
            if (order == 2) std::ranges::reverse(terms);
            if (order == 3) std::ranges::shuffle(terms, random);
            ASSERT_TRUE(never_rounds(type_, op, terms));
            if (op != Op::kAvg || !type_.is_float()) continue;
            ASSERT_TRUE(inputs.accepts(mean_as_nccl_rounds(type_, terms), index));
          }
        }
      }
    }
  }
}

TEST_P(ForEachType, DroppingAnyMemberShowsOnceCoverageIsWhole) {
  for (const int members : {2, 3, 8, 33}) {
    for (const Op op : all_values<Op>()) {
      if (why_unverifiable(GetParam(), op, members)) continue;
      const Draw draw{GetParam(), members, 7, 0};
      std::uint64_t count = 1;
      while (reduction_coverage(draw, op, count, 1) < 1) ASSERT_LT(count *= 2, 4096);
      const Inputs inputs(draw, op);
      std::set<int> missed;
      for (int dropped = 0; dropped < members; ++dropped) missed.insert(dropped);
      for (std::uint64_t index = 0; index < count; ++index) {
        const std::vector<Number> terms = inputs.at(index);
        std::erase_if(missed, [&](int dropped) {
          std::vector<Number> rest = terms;
          rest.erase(rest.begin() + dropped);
          return !inputs.accepts(exactly(op, rest, members), index);
        });
      }
      EXPECT_TRUE(missed.empty()) << name_of(op) << " of " << members;
    }
  }
}

TEST_P(ForEachType, EveryMemberOfAHugeGroupIsCoveredByEnoughElementsOrRounds) {
  const Draw draw{GetParam(), 65536, 3, 0};
  EXPECT_LT(reduction_coverage(draw, Op::kMax, 4, 2), 0.001);
  EXPECT_EQ(reduction_coverage(draw, Op::kMax, 1 << 24, 1), 1);
  EXPECT_EQ(reduction_coverage({GetParam(), 64, 3, 0}, Op::kMin, 1, 256), 1);
}

TEST_P(ForEachType, EachOperatorGivesAnotherAnswer) {
  for (const int members : {2, 3, 16}) {
    for (const Op op : all_values<Op>()) {
      if (why_unverifiable(GetParam(), op, members)) continue;
      const Inputs inputs({GetParam(), members, 11, 0}, op);
      for (const Op other : all_values<Op>()) {
        int same = 0;
        for (int index = 0; index < 64; ++index) {
          same += inputs.accepts(exactly(other, inputs.at(index), members), index) ? 1 : 0;
        }
        EXPECT_EQ(same > 40, other == op)
            << name_of(other) << " for " << name_of(op) << " of " << members;
      }
    }
  }
}

int equal_elements(const Pattern& a, const Pattern& b, std::uint64_t shift = 0) {
  int equal = 0;
  for (std::uint64_t index = 0; index < 256; ++index)
    equal += a.element(index) == b.element(index + shift) ? 1 : 0;
  return equal;
}

TEST_P(ForEachType, ValuesChangeWithIndexRoundAndKey) {
  for (const Op op : all_values<Op>()) {
    const Pattern base = reduction_result({GetParam(), 2, 1, 0}, op);
    EXPECT_LT(equal_elements(base, reduction_result({GetParam(), 2, 1, 2}, op)), 64);
    EXPECT_LT(equal_elements(base, reduction_result({GetParam(), 2, 2, 0}, op)), 64);
    for (const int bit : {0, 2, 10, 31, 32, 33, 34}) {
      EXPECT_LT(equal_elements(base, base, std::uint64_t{1} << bit), 64) << name_of(op) << bit;
    }
  }
}

TEST_P(ForEachType, InputsUseTheWholeSignificandAndTheTopBit) {
  const std::uint64_t top = std::uint64_t{1} << (type_.bits - 1);
  const std::uint64_t wanted =
      type_.is_float() ? top | ((std::uint64_t{1} << type_.mantissa) - 1) : type_.mask();
  const auto varying = [](const std::vector<Pattern>& patterns) {
    std::uint64_t bits = 0;
    for (const Pattern& pattern : patterns) {
      for (int index = 1; index < 500; ++index) bits |= pattern.element(index) ^ pattern.element(0);
    }
    return bits;
  };
  EXPECT_EQ(varying({moved_values(GetParam(), 1)}), type_.mask());
  for (const Op op : {Op::kSum, Op::kMin, Op::kMax}) {
    // Even and odd rounds use different halves of a sum's range.
    const std::uint64_t bits = varying(Inputs({GetParam(), 4, 1, 0}, op).patterns) |
                               varying(Inputs({GetParam(), 4, 1, 1}, op).patterns);
    EXPECT_EQ(bits & wanted, wanted) << name_of(op);
  }
  EXPECT_EQ(varying({reduction_result({GetParam(), 4, 1, 0}, Op::kProd)}) & top, top);
}

TEST_P(ForEachType, PoisonIsNeverAccepted) {
  for (const Op op : all_values<Op>()) {
    const Pattern result = reduction_result({GetParam(), 3, 1, 0}, op);
    for (int index = 0; index < 2000; ++index) {
      ASSERT_FALSE(result.accepts(result.poisoned().element(index), result.element(index)));
    }
  }
}

TEST_P(ForEachType, ElementsConvertAsThePlainReferenceDoes) {
  const Pattern values = moved_values(GetParam(), 5);
  for (int index = 0; index < 2000 && (type_.is_float() || type_.bits < 64); ++index) {
    const std::uint64_t bits = values.element(index);
    ASSERT_EQ(decode(GetParam(), bits), type_.read(bits));
    const double between = decode(GetParam(), bits) * 0.75;
    if (type_.bits < 32) {
      ASSERT_EQ(encode(GetParam(), between), type_.write(between));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Pattern, ForEachType, testing::ValuesIn(all_values<DataType>()),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(Pattern, NoAlignedMoveInsideABlockLandsOnAnEcho) {
  for (const std::uint64_t key : {1, 2, 3}) {
    const Pattern pattern = moved_values(DataType::kUInt64, key);
    std::set<std::pair<std::uint64_t, std::uint64_t>> seen;
    for (std::uint64_t index = 0; index < 3 * Echo::kBlockBytes / 8; ++index) {
      ASSERT_TRUE(seen.emplace(pattern.element(index), index % 32).second) << index;
    }
  }
}

TEST(Pattern, AveragesThatCouldHideARankAreRefused) {
  EXPECT_TRUE(why_unverifiable(DataType::kFloat8E4M3, Op::kAvg, 65536));
  EXPECT_FALSE(why_unverifiable(DataType::kFloat8E4M3, Op::kSum, 65536));
  EXPECT_FALSE(why_unverifiable(DataType::kBFloat16, Op::kAvg, 65536));
}

}  // namespace
}  // namespace collbench
