#include <gtest/gtest.h>

#include "transports/mpi/counts.h"

namespace collbench {
namespace {

constexpr std::size_t kLargestInt = 2'147'483'647;

TEST(MpiCounts, OnlyOneBlockMustFitAnInt) {
  for (const Collective collective : all_values<Collective>()) {
    if (traits_of(collective).ragged) continue;
    Call call{.collective = collective, .members = 8, .count = kLargestInt};
    EXPECT_TRUE(mpi::fits_int_arguments(call));
    ++call.count;
    EXPECT_FALSE(mpi::fits_int_arguments(call));
  }
}

std::size_t largest_displacement(const Call& call) {
  if (call.collective == Collective::kAllGatherV) return call.block(call.members - 1).offset;
  std::size_t largest = 0;
  for (int from = 0; from < call.members; ++from) {
    for (int to = 0; to < call.members; ++to)
      largest = std::max({largest, call.sent(from, to).offset, call.received(from, to).offset});
  }
  return largest;
}

TEST(MpiCounts, EveryDisplacementOfARaggedCallMustFitToo) {
  for (const Collective collective : {Collective::kAllGatherV, Collective::kAllToAllV}) {
    for (const bool in_place : {false, true}) {
      for (const std::size_t last_start : {kLargestInt, kLargestInt + 1}) {
        const Call call{.collective = collective,
                        .members = 3,
                        .in_place = in_place,
                        .count = 1'500'000'000,
                        .ragged_starts = {0, 1'500'000'000, last_start, last_start + 1000}};
        EXPECT_EQ(largest_displacement(call), last_start);
        EXPECT_EQ(mpi::fits_int_arguments(call), last_start == kLargestInt);
      }
    }
  }
}

}  // namespace
}  // namespace collbench
