#include "verify/check/slots.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "kernels/host/host_device.h"
#include "verify/check/timeline.h"
#include "verify/program/lower.h"

namespace collbench {
namespace {

CollectiveSpec any_spec(int members) {
  return {.collective = *rc::gen::suchThat(rc::gen::elementOf(all_values<Collective>()),
                                           [](Collective c) { return c != Collective::kBarrier; }),
          .dtype = *rc::gen::elementOf(all_values<DataType>()),
          .root = *rc::gen::inRange(0, members),
          .skew = *rc::gen::element(0.0, 0.5, 1.0),
          .offset = *rc::gen::element(0U, 1U, 300U),
          .in_place = *rc::gen::arbitrary<bool>(),
          .count = *rc::gen::element(1U, 2U, 7U, 64U, 2563U)};
}

Program program_for(const CollectiveSpec& spec, int members, int rank) {
  return lower({spec, std::make_shared<Partition>(whole_world(members), members)}, rank);
}

SlotPlan first_plan(const Program& program) {
  const Instruction& instruction = program.instructions.front();
  return slot_plan_for(program, instruction, instruction.operands.front(), true);
}

TEST(SlotLayout, SegmentsCoverTheSlotAndGuardsSurroundTheBuffers) {
  EXPECT_TRUE(rc::check([] {
    const int members = *rc::gen::element(1, 2, 3, 7);
    const CollectiveSpec spec = any_spec(members);
    const Program program = program_for(spec, members, *rc::gen::inRange(0, members));
    const SlotPlan plan = first_plan(program);
    SlotLayout layout(plan, *rc::gen::inRange(0, plan.windows));
    std::ranges::sort(layout.segments, {},
                      [](const Segment& segment) { return segment.place.offset; });
    std::size_t end = 0;
    for (const Segment& segment : layout.segments) {
      RC_ASSERT(segment.place.offset == end);
      RC_ASSERT(segment.after != Segment::After::kAnything);
      end = segment.place.end();
    }
    const std::size_t size = size_of(spec.dtype);
    RC_ASSERT(end == layout.elements);
    RC_ASSERT(end * size == plan.bytes());
    for (const Block buffer : {layout.input, layout.output}) {
      RC_ASSERT(buffer.offset * size >= 256U);
      RC_ASSERT((end - buffer.end()) * size >= 256U);
    }
  }));
}

TEST(Slots, ACallThatDoesNothingIsWrongInEveryElementOutOfPlace) {
  EXPECT_TRUE(rc::check([] {
    CollectiveSpec spec = any_spec(3);
    spec.in_place = false;
    const Program program = program_for(spec, 3, spec.root);
    const auto device = open_host_device();
    SlotPlan plan = first_plan(program);
    if (*rc::gen::arbitrary<bool>()) plan.windows = 1;
    const Buffer memory = device->allocate(3 * plan.bytes());
    const auto slots = (plan.windows > 1 ? make_sliding_slots : make_refilled_slots)(
        *device, memory.get(), plan, 1);
    // The second check shows that the refill after a fault was whole.
    for (const auto& [done, next] : {std::pair<Batch, Batch>{{0, 2}, {2, 3}}, {{2, 3}, {5, 1}}}) {
      std::uint64_t wrong = 0;
      const auto count = [&](const Fault& fault) { wrong += fault.mismatch.wrong; };
      slots->prepare({done}, false, count);
      const std::uint64_t examined = slots->check(done, {next}, count);
      RC_ASSERT(wrong == done.calls * slots->layout().output.count);
      RC_ASSERT(examined == wrong);
    }
  }));
}

TEST(Slots, ASlidingOutputNeverHoldsTheAnswerBeforeTheCall) {
  EXPECT_TRUE(rc::check([] {
    CollectiveSpec spec = any_spec(3);
    spec.in_place = false;
    spec.dtype = DataType::kUInt64;
    spec.count = *rc::gen::element(320U, 480U, 1031U, 8200U);
    const Program program = program_for(spec, 3, spec.root);
    const auto device = open_host_device();
    const SlotPlan plan = first_plan(program);
    RC_ASSERT(plan.windows > 1);
    const Buffer memory = device->allocate(2 * plan.bytes());
    const auto slots = make_sliding_slots(*device, memory.get(), plan, 1);
    const GroupValues& values = slots->values();
    for (std::uint64_t round = 0, batches = 0; batches < 40; ++batches) {
      const Batch batch{round, *rc::gen::element(1, 2)};
      slots->prepare({batch, {}, *rc::gen::inRange(0, 9) == 0}, false, {});
      round += batch.calls;
      for (const CallValues& made : slots->calls_before(round)) {
        if (made.round < batch.first) break;
        for (const Flow& flow : plan.operand.flows) {
          const std::array answer = {
              Region{slots->address(made.slot, slots->layout().output.offset + flow.output.offset),
                     flow.output.count, flow.input_offset + made.shift,
                     values.expected(flow.source, flow.member, made.draw)}};
          RC_ASSERT(device->check(answer).front().wrong == flow.output.count);
          device->fill(answer);
        }
      }
      slots->check(batch, {}, [](const Fault&) { RC_FAIL("a right call was called wrong"); });
    }
  }));
}

TEST(SlotPlan, ManySmallBuffersGetNoSlack) {
  CollectiveSpec spec{.collective = Collective::kAllReduce, .count = 4096};
  const auto windows = [&] { return first_plan(program_for(spec, 2, 0)).windows; };
  EXPECT_EQ(windows(), 12);
  spec.operands = TensorList{std::vector<Tensor>(4096, {4096})};
  EXPECT_EQ(windows(), 1);
}

TEST(Timeline, OnlyACertainEarlyExitIsReported) {
  using namespace std::chrono_literals;
  const Timeline late({0us, 2000us, 2010us, 2020us}, 2050us);
  const Timeline waits({0us, 5us, 2012us, 2020us}, 2050us);
  const Timeline leaves({0us, 5us, 10us, 2020us}, 2050us);
  const Timeline heard_late({0us, 5us, 10us, 20us}, 2050us);
  EXPECT_FALSE(find_early_exit(std::array{&late, &waits}, 1));
  EXPECT_FALSE(find_early_exit(std::array{&late, &heard_late}, 1));
  const auto early = find_early_exit(std::array{&waits, &late, &leaves}, 1);
  ASSERT_TRUE(early);
  EXPECT_EQ(early->left, 2);
  EXPECT_EQ(early->awaited, 1);
}

}  // namespace
}  // namespace collbench
