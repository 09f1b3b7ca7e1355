#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>
#include "kernels/bench/cross_check.h"
#include "kernels/cuda/cuda_device.h"
#include "kernels/host/host_device.h"
#include "kernels/host/sweep.h"
#include "kernels/pattern/values.h"

namespace collbench {
namespace {

/// A region of any pattern, at an awkward address and index, inside memory of its own.
struct Sample {
  Sample() {
    const DataType dtype = *rc::gen::elementOf(all_values<DataType>());
    const Draw draw{dtype, *rc::gen::element(1, 2, 3), *rc::gen::arbitrary<std::uint64_t>(),
                    *rc::gen::element(0U, 1U)};
    const Op op = *rc::gen::elementOf(all_values<Op>());
    size = size_of(dtype);
    region.pattern = *rc::gen::arbitrary<bool>() ? reduction_result(draw, op)
                                                 : reduction_input(draw, op, draw.members - 1);
    // One in four has whole blocks of the echo, which take a way of their own.
    const std::uint64_t most =
        *rc::gen::resize(100, rc::gen::inRange(0, 4)) == 0 ? 4 * Echo::kBlockBytes / size : 20000;
    region.count = *rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(1, most));
    region.first = *rc::gen::element<std::uint64_t>(0, 1, 3, Echo::kBlockBytes / size - 5,
                                                    (std::uint64_t{64} << 32) / size - 30001);
    memory.resize((region.count + 32) * size);
    region.data = memory.data() + *rc::gen::inRange(1, 17) * size;
    isa = *rc::gen::elementOf(supported_isas());
  }

  std::uint64_t at(std::uint64_t index) const {
    return element_at(region.data + index * size, size);
  }

  std::vector<std::byte> memory;
  Region region;
  std::size_t size;
  Isa isa;
};

TEST(HostKernels, FillWritesThePatternAndNothingElse) {
  EXPECT_TRUE(rc::check([] {
    const Sample s;
    host_fill(s.region, s.isa);
    for (std::uint64_t i = 0; i < s.region.count; ++i) {
      RC_ASSERT(s.at(i) == s.region.pattern.element(s.region.first + i));
    }
    RC_ASSERT(s.at(s.region.count) == 0U);
    RC_ASSERT(s.region.data[-1] == std::byte{0});
    RC_ASSERT(host_check(s.region, nullptr, s.isa).wrong == 0U);
  }));
}

TEST(HostKernels, CheckFindsAnyOneBitAndRefillLeavesItInPlace) {
  EXPECT_TRUE(rc::check([] {
    const Sample s;
    RC_PRE(s.region.pattern.tolerance.steps == 0U);
    host_fill(s.region, s.isa);
    const auto bit =
        *rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(0, 8 * s.size * s.region.count));
    const std::uint64_t index = bit / 8 / s.size;
    s.region.data[bit / 8] ^= std::byte{1} << (bit % 8);
    const std::uint64_t spoilt = s.at(index);
    Region next = s.region;
    next.pattern = next.pattern.poisoned();
    RC_ASSERT(host_check(s.region, &next, s.isa) == (Mismatch{1, index, index, s.region.count}));
    RC_ASSERT(s.at(index) == spoilt);
  }));
}

TEST(HostKernels, ACleanCheckRefillsEverything) {
  EXPECT_TRUE(rc::check([] {
    const Sample s;
    host_fill(s.region, s.isa);
    Region next = s.region;
    next.pattern = next.pattern.poisoned();
    next.first += *rc::gen::element(0, 1);
    RC_ASSERT(host_check(s.region, &next, s.isa).wrong == 0U);
    RC_ASSERT(host_check(next, nullptr, s.isa).wrong == 0U);
  }));
}

TEST(HostKernels, ThreadsFindTheSameAndKeepAllFromTheFirstWrongElement) {
  EXPECT_TRUE(rc::check([] {
    const Sample s;
    const int parts = *rc::gen::element(1, 2, 3, 4);
    host_fill(s.region, s.isa);
    std::set<std::uint64_t> wrong;
    for (int faults = *rc::gen::element(0, 1, 2, 5); faults > 0; --faults)
      wrong.insert(*rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(0, s.region.count)));
    for (const std::uint64_t index : wrong)
      s.region.data[(index + 1) * s.size - 1] ^= std::byte{0x80};
    const std::vector<std::byte> before = s.memory;
    Region next = s.region;
    next.pattern = next.pattern.poisoned();
    const Mismatch found = shared_check(s.region, &next, parts);
    if (wrong.empty()) {
      RC_ASSERT(found == Mismatch{.examined = s.region.count});
      RC_ASSERT(host_check(next, nullptr, s.isa).wrong == 0U);
      return;
    }
    RC_ASSERT(found == (Mismatch{wrong.size(), *wrong.begin(), *wrong.rbegin(), s.region.count}));
    const std::ptrdiff_t first = s.region.data + found.first * s.size - s.memory.data();
    RC_ASSERT(std::equal(before.begin() + first, before.end(), s.memory.begin() + first));
  }));
}

TEST(HostKernels, EveryLineOfAWholeBlockIsChecked) {
  std::vector<std::byte> memory(Echo::kBlockBytes);
  const Region region{memory.data(), memory.size(), 3 * Echo::kBlockBytes,
                      moved_values(DataType::kUInt8, 5)};
  host_fill(region);
  for (std::uint64_t index = 0; index < memory.size(); index += 63) {
    memory[index] ^= std::byte{1} << (index % 8);
    ASSERT_EQ(host_check(region, index % 2 == 0 ? &region : nullptr),
              (Mismatch{1, index, index, memory.size()}));
    memory[index] ^= std::byte{1} << (index % 8);
  }
}

void expect_agreement(Device& device) {
  const CrossCheck check = cross_check_kernels(device);
  EXPECT_GT(check.comparisons, 100);
  EXPECT_EQ(check.failures, std::vector<std::string>{});
}

TEST(HostKernels, AgreeWithPlainCode) { expect_agreement(*open_host_device()); }

TEST(CudaKernels, AgreeWithPlainCodeOnAnEmulatedGrid) {
  if (cuda_status().gpus == 0) GTEST_SKIP() << cuda_status().problem;
  expect_agreement(*open_cuda_device(0));
}

TEST(StandInDeathTest, HostCodeCannotReadDeviceMemory) {
  if (cuda_status().gpus == 0) GTEST_SKIP() << cuda_status().problem;
  const auto device = open_cuda_device(0);
  const Buffer buffer = device->allocate(8);
  EXPECT_DEATH(std::ignore = *reinterpret_cast<volatile char*>(buffer.get()) + 1, "");
}

}  // namespace
}  // namespace collbench
