#include "verify/run/case_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "verify/run/operand.h"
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

}  // namespace

Support CaseRunner::support_for(const Case& item) const {
  if (!item.terms.skip_reason.empty()) return {item.terms.skip_reason};
  if (item.graph && item.terms.injection) return {"a fault cannot be injected into a graph"};
  const int group = item.partition->places[rank_.ordinal()].group;
  if (group < 0) return {};
  const Group& ranks = item.partition->groups[group];
  std::vector<Support> parts;
  for (const Call& call : item.calls_for(static_cast<int>(ranks.size()))) {
    const std::vector<Step> steps = item.steps_for(call);
    for (const Step& step : steps) {
      if (step.kind == Step::Kind::kCall) parts.push_back(rank_.world.support(step.call));
    }
    if (item.traits().has_data())
      parts.push_back({GroupValues::why_unverifiable(item, call, ranks)});
    if (rank_.settings.check && item.may_hide_unwritten(0))
      parts.push_back({GroupValues::why_unverifiable(item.with_default_values(), call, ranks)});
    if (const auto& injection = item.terms.injection;
        injection && item.partition->places[injection->rank].group == group) {
      parts.push_back({injection->why_inapplicable(call, ranks)});
    }
  }
  Support support = weakest(parts);
  const Call first = item.calls_for(static_cast<int>(ranks.size())).front();
  if (std::ranges::any_of(item.steps_for(first),
                          [](const Step& step) { return step.kind != Step::Kind::kCall; })) {
    support.own_work += support.own_work.empty() ? "" : ", and ";
    support.own_work += "collbench's own copies, as libraries only move contiguous blocks";
  }
  return support;
}

int CaseRunner::longest_batch_for(const Case& item) const {
  if (item.in_flight > 0) return item.in_flight;
  const Settings& settings = rank_.settings;
  const std::uint64_t room = rank_.device.gpu() != nullptr
                                 ? settings.gpu_batch_bytes.value_or(rank_.device.batch_bytes())
                                 : rank_.device.batch_bytes();
  return std::max(longest_batch(item.bytes + item.offset * size_of(item.dtype), room, settings) /
                      item.aggregate,
                  1) *
         item.aggregate;
}

std::uint64_t CaseRunner::bytes_for(const Case& item) const {
  const auto [group, position] = item.partition->places[rank_.ordinal()];
  if (group < 0 || !support_for(item).skip_reason.empty()) return 0;
  std::uint64_t bytes = 0;
  for (const Call& call : item.calls_for(static_cast<int>(item.partition->groups[group].size()))) {
    bytes += slot_plan_for(item, call, position, rank_.settings).bytes();
  }
  return bytes * longest_batch_for(item);
}

Result CaseRunner::run(const Case& item) {
  Result result = item.blank_result();
  rank_.heartbeat.enter(result.id);
  if (recorder_ != nullptr) recorder_->update(result);
  const bool is_too_large =
      rank_.settings.skips_what_does_not_fit && bytes_for(item) > rank_.memory_bytes;
  const Support support =
      decide(rank_.control, is_too_large ? Support{"it does not fit in memory"} : support_for(item),
             weakest);
  if (!support.skip_reason.empty()) {
    result.reason = support.skip_reason;
    return result;
  }
  result = measure(item);
  if (recorder_ == nullptr) return result;
  result.own_work = support.own_work;
  review(item, result);
  if (result.status == Status::kWrong) {
    result.repeat = fmt::format("{} {} -n {} -w {} {}", relaunch_.program, item.command(),
                                result.calls, result.warmup_calls, relaunch_.options);
  }
  return result;
}

Result CaseRunner::measure(const Case& item) {
  Control& control = rank_.control;
  const int longest = longest_batch_for(item);
  const Terms& terms = item.terms;
  const auto allowance =
      allowance_for(item.bytes * longest) +
      (terms.injection ? terms.injection->delay * longest : std::chrono::seconds(0));
  const std::unique_ptr<Trial> trial = item.traits().has_data()
                                           ? make_data_trial(rank_, item, longest)
                                           : make_barrier_trial(rank_, item);
  ResultCollector collector(item, rank_.settings, longest, rank_.hosts);
  PlannedBatch batch = collector.first_batch();
  Heartbeat& heartbeat = rank_.heartbeat;
  heartbeat.allow(allowance);
  heartbeat.set_connecting(rank_.begins_connecting(*item.partition, item.collective));
  trial->prepare(batch, false);
  // CUDA can deadlock if one thread allocates while another's collective waits for it on a GPU.
  if (rank_.device.gpu() != nullptr) control.gather({});
  while (batch.calls > 0) {
    heartbeat.reach(Stage::kLiningUp, batch);
    const std::chrono::nanoseconds lap = trial->run(batch);
    heartbeat.reach(Stage::kTimed, batch);
    // No rank hears what is next until every clock has stopped, so no check can disturb one.
    const PlannedBatch next =
        decide(control, lap, [&](const auto& laps) { return collector.next_batch(batch, laps); });
    heartbeat.set_connecting(false);
    heartbeat.reach(Stage::kChecking, batch);
    bool is_wrong = trial->check(batch, next);
    // A changed input shows in other ranks' outputs, and then each must look at all of its own.
    if (rank_.settings.check && item.bytes > kLargestInputCheckedWhole) {
      heartbeat.reach(Stage::kWaiting, batch);
      is_wrong =
          decide(control, int{is_wrong}, [](const auto& all) { return std::ranges::max(all); });
      heartbeat.reach(Stage::kChecking, batch);
    }
    const Findings own = trial->prepare(next, is_wrong);
    heartbeat.reach(Stage::kWaiting, batch);
    // Wrong data is on record before the next call, which may never end.
    const std::vector<Findings> findings = gather_values(control, own);
    if (recorder_ != nullptr) {
      const bool counts = !item.is_drill && terms.known_failure.empty();
      if (collector.note(batch, findings) && counts) recorder_->update(collector.result_so_far());
      recorder_->save_after(kSaveDelay);
    }
    batch = next;
  }
  heartbeat.reach(Stage::kWorking, batch);
  const Closing closing = trial->close(batch.first);
  heartbeat.reach(Stage::kWaiting, {std::numeric_limits<std::uint64_t>::max(), 0});
  std::vector<Closing> closings = gather_values(control, closing);
  return recorder_ != nullptr ? collector.conclude(std::move(closings)) : Result{};
}

}  // namespace collbench
