#include "verify/run/case_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/clock.h"
#include "verify/check/slots.h"
#include "verify/program/lower.h"
#include "verify/run/result_collector.h"
#include "verify/run/review.h"

namespace collbench {

void fields(auto& wire, Support& s) { wire(s.skip_reason, s.own_work); }

namespace {

/// Sooner than the watchdog would, and while no clock runs.
constexpr auto kSaveDelay = std::chrono::milliseconds(400);

/// A case that any rank cannot run is skipped by all.
Support weakest(const std::vector<Support>& all) {
  const auto refusal = std::ranges::find_if_not(all, &std::string::empty, &Support::skip_reason);
  if (refusal != all.end()) return *refusal;
  return *std::ranges::max_element(all, {}, &Support::own_work);
}

/// Every rank calls this together, as only a communicator with the algorithm can tell.
Support support_for_algorithm(const Program& program, Rank& rank) {
  const Heartbeat::Connecting connecting(rank.heartbeat);
  Communicator* const group = rank.group_in(*program.partition);
  std::vector<Support> parts(1);
  for (const Operand& operand : program.instructions.front().operands) {
    for (const auto& step : operand.steps) {
      if (const auto* own = std::get_if<LibraryCall>(&step))
        parts.push_back({group->why_not_forced(own->call)});
    }
  }
  return decide(rank.control, weakest(parts), weakest);
}

}  // namespace

std::uint64_t CaseRunner::bytes_for(const Case& item) const {
  return bytes_for(lower(item, rank_.ordinal(), /*is_outline=*/true, rank_.world.takes_shapes()));
}

Result CaseRunner::run(const Case& item) {
  Result result =
      run(lower(item, rank_.ordinal(), /*is_outline=*/false, rank_.world.takes_shapes()),
          item.blank_result());
  place_errors(item, result);
  review(item, result);
  if (result.status == Status::kWrong) {
    result.repeat = fmt::format("{} {} -n {} -w {} {}", relaunch_.program, item.command(),
                                result.calls, result.warmup_calls, relaunch_.options);
  }
  return result;
}

Support CaseRunner::support_for(const Program& program) const {
  if (!program.skip_reason.empty()) return {program.skip_reason};
  if (program.has_barrier() && program.instructions.size() > 1)
    return {"a barrier is checked call by call, so it is not run among other calls"};
  const bool may_probe = rank_.settings.check && program.calls_to_show_unwritten > 0;
  std::vector<Support> parts(1);
  bool copies = false;
  for (const Instruction& instruction : program.instructions) {
    if (program.graph && instruction.injection) return {"a fault cannot be injected into a graph"};
    for (const Operand& operand : instruction.operands) {
      for (const auto& step : operand.steps) {
        if (const auto* own = std::get_if<LibraryCall>(&step))
          parts.push_back(rank_.world.support(own->call));
        copies |= std::holds_alternative<BlockCopy>(step);
      }
      parts.push_back({GroupValues::why_unverifiable(operand.values)});
      if (may_probe)
        parts.push_back({GroupValues::why_unverifiable(operand.values.with_defaults())});
      parts.push_back({operand.why_no_injection});
    }
  }
  Support support = weakest(parts);
  const auto add_work = [&](const char* work) {
    support.own_work += (support.own_work.empty() ? "" : ", and ") + std::string(work);
  };
  if (copies) add_work("collbench's own copies, as libraries only move contiguous blocks");
  if (rank_.world.needs_staging() &&
      !std::ranges::all_of(program.instructions, &Instruction::can_be_staged))
    add_work("handing each step's buffers to the library and back");
  return support;
}

int CaseRunner::longest_batch_for(const Program& program) const {
  const int together = program.calls_together;
  if (program.is_in_flight) return together;
  const Settings& settings = rank_.settings;
  const std::uint64_t room = rank_.device.gpu() != nullptr
                                 ? settings.gpu_batch_bytes.value_or(rank_.device.batch_bytes())
                                 : rank_.device.batch_bytes();
  const int longest = longest_batch(program.bytes + program.offset_bytes, room, settings);
  return std::max(longest / together, 1) * together;
}

std::uint64_t CaseRunner::bytes_for(const Program& program) const {
  if (!support_for(program).skip_reason.empty()) return 0;
  std::uint64_t bytes = 0;
  for (const Instruction& instruction : program.instructions) {
    for (const Operand& operand : instruction.operands)
      bytes += slot_plan_for(program, instruction, operand, rank_.settings.check).bytes();
  }
  return bytes * longest_batch_for(program);
}

Result CaseRunner::run(const Program& program, Result blank) {
  rank_.heartbeat.enter(blank.id);
  if (recorder_ != nullptr) recorder_->update(blank);
  const bool is_too_large =
      rank_.settings.skips_what_does_not_fit && bytes_for(program) > rank_.memory_bytes;
  Support support =
      decide(rank_.control,
             is_too_large ? Support{"it does not fit in memory"} : support_for(program), weakest);
  if (support.skip_reason.empty() && !program.partition->algorithm.name.empty())
    support.skip_reason = support_for_algorithm(program, rank_).skip_reason;
  if (!support.skip_reason.empty()) {
    blank.reason = support.skip_reason;
    return blank;
  }
  Result result = measure(program, std::move(blank));
  result.own_work = support.own_work;
  return result;
}

Result CaseRunner::measure(const Program& program, Result blank) {
  Control& control = rank_.control;
  const std::string id = blank.id;
  const int longest = longest_batch_for(program);
  Duration allowance = allowance_for(program.bytes * longest);
  for (const Instruction& instruction : program.instructions) {
    if (instruction.injection) allowance += instruction.injection->delay * longest;
  }
  Heartbeat& heartbeat = rank_.heartbeat;
  const bool compiles = rank_.world.needs_staging();
  heartbeat.set_connecting(compiles);
  const std::unique_ptr<Executor> executor =
      program.has_barrier()
          ? make_barrier_executor(rank_, *program.instructions.front().partition)
          : make_data_executor(rank_, program, derive(rank_.seed, blank.id), longest);
  ResultCollector collector(program, std::move(blank), rank_.settings, longest, rank_.hosts);
  PlannedBatch batch = collector.first_batch();
  heartbeat.allow(allowance);
  bool connects = false;
  for (const auto& [partition, collective] : program.collectives)
    connects |= rank_.begins_connecting(*partition, collective);
  heartbeat.set_connecting(connects || compiles);
  executor->prepare(batch, false);
  heartbeat.set_connecting(connects);
  // CUDA can deadlock if one thread allocates while another's collective waits for it on a GPU.
  if (rank_.device.gpu() != nullptr) control.gather({});
  while (batch.calls > 0) {
    heartbeat.reach(CallStage::kLiningUp, batch);
    const Duration time = executor->run(batch);
    heartbeat.reach(CallStage::kTimed, batch);
    // No rank hears what is next until every clock has stopped, so no check can disturb one.
    const PlannedBatch next = decide(
        control, time, [&](const auto& times) { return collector.next_batch(batch, times); });
    heartbeat.set_connecting(false);
    heartbeat.reach(CallStage::kChecking, batch);
    bool is_wrong = executor->check(batch, next);
    // A changed input shows in other ranks' outputs, and then each must look at all of its own.
    if (rank_.settings.check && program.bytes > kLargestInputCheckedWhole) {
      heartbeat.reach(CallStage::kWaiting, batch);
      is_wrong =
          decide(control, int{is_wrong}, [](const auto& all) { return std::ranges::max(all); });
      heartbeat.reach(CallStage::kChecking, batch);
    }
    const Findings own = executor->prepare(next, is_wrong);
    heartbeat.reach(CallStage::kWaiting, batch);
    // Wrong data is on record before the next call, which may never end.
    const std::vector<Findings> findings = gather_values(control, own);
    if (recorder_ != nullptr) {
      if (collector.note(batch, findings) && !program.expects_wrong_data)
        recorder_->update(collector.result_so_far());
      recorder_->save_after(kSaveDelay);
    }
    batch = next;
  }
  heartbeat.reach(CallStage::kWorking, batch);
  const RankSummary summary = executor->close(batch.first);
  heartbeat.reach(CallStage::kWaiting, {std::numeric_limits<std::uint64_t>::max(), 0});
  std::vector<RankSummary> summaries = gather_values(control, summary);
  if (rank_.settings.check && std::ranges::any_of(summaries, &RankSummary::was_copied) &&
      !std::exchange(has_warned_of_copies_, true))
    recorder_->warn(
        {fmt::format("the library worked on copies of the buffers, first in {}; in such cases "
                     "the guards cannot show a write outside a buffer",
                     id)});
  return recorder_ != nullptr ? collector.conclude(std::move(summaries)) : Result{};
}

}  // namespace collbench
