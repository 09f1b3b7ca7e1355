#include "verify/run/case_runner.h"

#include <algorithm>

#include "verify/check/group_values.h"
#include "verify/check/slot_layout.h"
#include "verify/plan/sweep.h"
#include "verify/run/referee.h"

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
  if (std::string reason = why_impossible(item); !reason.empty()) return {std::move(reason)};
  const int group = item.partition->places[rank_.ordinal()].group;
  if (group < 0 || !item.traits().has_data()) return {};
  const Group& ranks = item.partition->groups[group];
  const Call call = item.call_for(static_cast<int>(ranks.size()));
  Support support = rank_.world.support(call);
  if (support.skip_reason.empty()) {
    support.skip_reason = GroupValues::why_unverifiable(call, ranks, item.data);
  }
  return support;
}

int CaseRunner::longest_batch_for(const Case& item) const {
  return longest_batch(item.bytes + item.offset * size_of(item.dtype), rank_.device.batch_bytes(),
                       rank_.settings);
}

std::uint64_t CaseRunner::bytes_for(const Case& item) const {
  const bool takes_part = item.partition->places[rank_.ordinal()].group >= 0;
  if (!takes_part || !support_for(item).skip_reason.empty()) return 0;
  return longest_batch_for(item) *
         SlotLayout::most_bytes(item.call_for(item.partition->largest), item.offset);
}

Communicator* CaseRunner::communicator_for(const std::shared_ptr<const Partition>& partition) {
  if (partition->label.empty()) return &rank_.world;
  for (const auto& [known, communicator] : groups_) {
    if (known == partition) return communicator.get();
  }
  const Partition::Place place = partition->places[rank_.ordinal()];
  return groups_.emplace_back(partition, rank_.world.split(place.group, place.position))
      .second.get();
}

Result CaseRunner::run(const Case& item) {
  Result result = item.blank_result();
  rank_.watchdog.enter(result.id);
  if (recorder_ != nullptr) recorder_->update(result);
  const Support support = decide(rank_.control, support_for(item), weakest);
  if (!support.skip_reason.empty()) {
    result.reason = support.skip_reason;
    return result;
  }
  const auto make_trial = item.traits().has_data() ? make_data_trial : make_barrier_trial;
  return measure(item, *make_trial(rank_, item, communicator_for(item.partition)),
                 support.own_work);
}

Result CaseRunner::measure(const Case& item, Trial& trial, const std::string& own_work) {
  const int longest = longest_batch_for(item);
  const auto allowance = Watchdog::allowance(item.bytes * longest);
  Referee referee(item, rank_.settings, longest, own_work);
  Batch batch = referee.first_batch();
  rank_.watchdog.beat(allowance);
  Findings findings = trial.turn_over({}, batch);
  std::size_t errors_recorded = 0;
  while (batch.calls > 0) {
    const Lap lap{trial.run(batch), std::move(findings)};
    rank_.watchdog.beat(allowance);
    // No rank hears what is next until every clock has stopped, so no check can disturb one.
    const Batch next = decide(rank_.control, lap, [&](const std::vector<Lap>& laps) {
      const Batch following = referee.next_batch(batch, laps);
      const Result& so_far = referee.result_so_far();
      if (so_far.errors.size() > errors_recorded) recorder_->update(so_far);
      errors_recorded = so_far.errors.size();
      recorder_->save_after(kSaveDelay);
      return following;
    });
    findings = trial.turn_over(batch, next);
    batch = next;
  }

  Closing closing{.findings = std::move(findings), .dump = trial.dump()};
  if (rank_.settings.check) {
    closing.probed = trial.probe(batch.first);
    closing.coverage = trial.coverage(batch.first);
  }
  std::vector<Closing> closings = gather_values(rank_.control, closing);
  return rank_.ordinal() == 0 ? referee.conclude(std::move(closings)) : Result{};
}

}  // namespace collbench
