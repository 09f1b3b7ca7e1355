#include "reports/traces/profile_calls.h"

#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "base/hash.h"

namespace collbench::traces {
namespace {

using nlohmann::json;
using EventLayer = ProfileEvent::Layer;

/// The events of one call, any of which may be missing.
struct JoinedEvents {
  const ProfileEvent* op = nullptr;
  const ProfileEvent* record = nullptr;
  const ProfileEvent* backend = nullptr;

  const ProfileEvent& outermost() const {
    return op != nullptr ? *op : record != nullptr ? *record : *backend;
  }
};

/// What the backend does for a call. Gloo makes a reduce_scatter of all_reduces.
std::optional<Collective> backend_work(const TorchCall& call) {
  const std::optional<Collective> collective = torch_collective(call.name);
  return collective == Collective::kReduceScatter ? Collective::kAllReduce : collective;
}

/// The elements that Gloo's event for this operator will show, or zero for any.
std::uint64_t elements_in_backend(const TorchCall& op) {
  const std::optional<Collective> collective = torch_collective(op.name);
  if (collective == Collective::kScatter || collective == Collective::kBarrier) return 0;
  if (collective != Collective::kReduceScatter) return total_of(op.inputs);
  const Counts& sizes = op.inputs.empty() ? op.outputs : op.inputs;
  return sizes.empty() ? 0 : sizes.front();
}

std::deque<JoinedEvents> join_events(ProfileEvents& profile) {
  std::sort(profile.events.begin(), profile.events.end(), [](const auto& a, const auto& b) {
    return std::tie(a.start, a.layer, a.details) < std::tie(b.start, b.layer, b.details);
  });
  bool has_records = false;
  std::set<std::optional<Collective>> work_of_operators;
  for (const ProfileEvent& event : profile.events) {
    has_records |= event.layer == EventLayer::kRecord;
    if (event.layer == EventLayer::kOperator)
      work_of_operators.insert(backend_work(profile.details[event.details].call));
  }
  const bool has_gloo =
      std::ranges::count(profile.events, EventLayer::kGloo, &ProfileEvent::layer) > 0;

  std::deque<JoinedEvents> calls;
  std::map<std::uint16_t, JoinedEvents*> latest_of_thread;
  std::map<std::pair<std::optional<Collective>, std::uint64_t>, std::list<JoinedEvents*>> waiting;
  const auto take_waiting = [&](const TorchCall& call, std::uint64_t elements) -> JoinedEvents* {
    std::list<JoinedEvents*>& queue = waiting[{backend_work(call), elements}];
    for (; !queue.empty(); queue.pop_front())
      if (queue.front()->backend == nullptr && queue.front()->record == nullptr)
        return queue.front();
    return nullptr;
  };
  for (const ProfileEvent& event : profile.events) {
    const TorchCall& call = profile.details[event.details].call;
    JoinedEvents*& latest = latest_of_thread[event.thread];
    const bool is_inside = latest != nullptr && event.start < latest->outermost().end;
    if (event.layer == EventLayer::kKernel) {
      if (!has_records) calls.push_back({.record = &event});
    } else if (event.layer == EventLayer::kOperator) {
      // Some backends make a barrier of an all_reduce.
      if (is_inside && torch_collective(profile.details[latest->outermost().details].call.name) ==
                           Collective::kBarrier)
        continue;
      latest = &calls.emplace_back(JoinedEvents{.op = &event});
      if (has_gloo) waiting[{backend_work(call), elements_in_backend(call)}].push_back(latest);
    } else if (event.layer == EventLayer::kRecord) {
      if (is_inside && latest->record == nullptr) {
        latest->record = &event;
      } else if (!is_inside || profile.details[latest->record->details].call.name != "barrier") {
        latest = &calls.emplace_back(JoinedEvents{.record = &event});
      }
    } else {
      JoinedEvents* owner = is_inside ? latest : nullptr;
      if (event.layer == EventLayer::kGloo) {
        owner = take_waiting(call, total_of(call.inputs));
        if (owner == nullptr) owner = take_waiting(call, 0);
      }
      if (owner != nullptr && owner->backend == nullptr) owner->backend = &event;
      // Older versions have no operator for some collectives, or for any.
      const bool stands_alone = !work_of_operators.contains(backend_work(call)) &&
                                (event.layer == EventLayer::kGloo || !has_records);
      if (owner == nullptr && stands_alone) calls.push_back({.backend = &event});
    }
  }
  const auto is_kernel = [](const JoinedEvents& call) {
    return call.outermost().layer == EventLayer::kKernel;
  };
  if (std::ranges::any_of(calls, is_kernel)) {
    std::erase_if(calls, [&](const JoinedEvents& call) {
      return !is_kernel(call) &&
             (call.backend == nullptr || call.backend->layer != EventLayer::kGloo);
    });
  }
  return calls;
}

TorchCall call_of(const JoinedEvents& events, const ProfileEvents& profile) {
  const auto part = [&](const ProfileEvent* event) {
    return event != nullptr ? &profile.details[event->details].call : nullptr;
  };
  const TorchCall* const op = part(events.op);
  TorchCall call = *part(events.record != nullptr ? events.record : &events.outermost());
  if (events.record != nullptr && !call.types.empty()) {
    call.inputs = {events.record->input};
    call.outputs = {events.record->output};
    // A record has only the totals of a coalesced call, and no long list of splits.
    if (op != nullptr && op->inputs.size() > 1 && total_of(op->inputs) == call.inputs[0]) {
      call.inputs = op->inputs;
      call.outputs = op->outputs;
    }
  }
  if (op != nullptr && op->root) call.root = op->root;
  if (const TorchCall* const backend = part(events.backend)) {
    if (call.types.empty()) call.types = backend->types;
    if (call.inputs.empty() && call.outputs.empty()) call.inputs = backend->inputs;
    // Its name may hold the peer.
    if (backend->name.find(' ') != std::string::npos) call.name = backend->name;
  }
  return call;
}

/// The rank's groups, found by what a call says of its own.
class ProfileGroups {
 public:
  ProfileGroups(const json& configs, RankTrace& rank, JobTrace& job) : rank_(rank), job_(job) {
    for (const json& config : configs) {
      const int members = members_in(field(config, "ranks"), rank, job);
      if (members < 0 ||
          (rank.rank >= 0 && std::ranges::count(job.members(members), rank.rank) == 0))
        continue;
      members_by_name_[derive(0, text_in(field(config, "pg_name")))] = members;
      members_by_size_[job.members(members).size()].insert(members);
    }
  }

  std::uint32_t recorded(RankGroup group) {
    const auto configured = members_by_name_.find(group.name);
    if (group.has_own_name && configured != members_by_name_.end())
      group.members = configured->second;
    if (group.members < 0) return of_size(group.size);
    return index_of(std::move(group));
  }

  /// For a call that does not name its group. A size of zero is unknown.
  std::uint32_t of_size(std::uint64_t size) {
    if (size > (rank_.world > 0 ? rank_.world : kMostTracedRanks)) size = 0;
    const bool has_only_world =
        members_by_size_.size() == 1 && members_by_size_.contains(rank_.world);
    if (size == 0 && !has_only_world) {
      job_.assume(
          "The trace does not name the group of a call, so all ranks are assumed unless "
          "its buffers tell the group's size.");
    }
    RankGroup group{.is_world = size == 0 || std::cmp_equal(size, rank_.world), .is_guessed = true};
    if (group.is_world) return index_of(std::move(group));
    group.name = size;
    group.size = static_cast<int>(size);
    const auto alike = members_by_size_.find(size);
    if (alike != members_by_size_.end()) {
      // Every rank must choose the same axis.
      group.members = std::ranges::min(alike->second, {}, [&](int members) {
        const auto [least, most] = std::ranges::minmax(job_.members(members));
        return most - least;
      });
      if (alike->second.size() > 1)
        job_.assume(
            "The trace does not say which of a rank's groups of one size made a call, so the one "
            "with the nearest ranks is assumed.");
    }
    return index_of(std::move(group));
  }

 private:
  std::uint32_t index_of(RankGroup group) {
    const auto [found, is_new] = indexes_.try_emplace({group.name, group.members});
    if (is_new) found->second = rank_.add_group(std::move(group));
    return found->second;
  }

  RankTrace& rank_;
  JobTrace& job_;
  std::map<std::uint64_t, int> members_by_name_;
  std::map<std::uint64_t, std::set<int>> members_by_size_;
  std::map<std::pair<std::uint64_t, int>, std::uint32_t> indexes_;
};

}  // namespace

bool add_profile(ProfileEvents& profile, const json& top, JobTrace& job) {
  const json& info = field(top, "distributedInfo");
  if (!top.contains("traceEvents") ||
      (profile.events.empty() && !info.is_object() && !profile.has_timed_events))
    return false;
  RankTrace& rank = job.add_rank(profile.rank.path);
  rank.world = checked_ranks(whole_in(field(info, "world_size")).value_or(0), rank.path);
  if (const std::optional<std::uint64_t> own = whole_in(field(info, "rank")))
    rank.rank = checked_ranks(*own + 1, rank.path) - 1;
  ProfileGroups groups(field(info, "pg_config"), rank, job);

  std::vector<std::pair<double, double>> steps;
  for (const auto& [name, step] : profile.steps) steps.push_back(step);
  std::ranges::sort(steps);
  for (const JoinedEvents& events : join_events(profile)) {
    while (rank.step_starts.size() < steps.size() &&
           steps[rank.step_starts.size()].first <= events.outermost().start)
      rank.step_starts.push_back(rank.order.size());
    const TorchCall call = call_of(events, profile);
    const std::uint32_t group = events.record != nullptr
                                    ? groups.recorded(profile.details[events.record->details].group)
                                    : groups.of_size(members_implied_by(call));
    add_torch_call(call, group, rank, job);
  }
  // The last `profiler.step()` opens a step that ends at once, with the profile.
  if (steps.size() > std::max<std::size_t>(rank.step_starts.size(), 1) &&
      steps.back().second < steps[steps.size() - 2].second / 10)
    steps.pop_back();
  rank.step_starts.resize(steps.size(), rank.order.size());
  return true;
}

}  // namespace collbench::traces
