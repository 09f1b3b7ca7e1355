#include "verify/replay/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/errors.h"
#include "base/hash.h"
#include "base/quantities.h"
#include "reports/traces/read_trace.h"
#include "transports/launch/launcher.h"
#include "verify/plan/sweep.h"
#include "verify/replay/rank_mapping.h"
#include "verify/replay/workload_file.h"
#include "verify/stored/older_outputs.h"

namespace collbench {
namespace {

// Each call of a sequence has buffers of its own, so a step that is longer is run in parts.
constexpr std::size_t kMostSequenceCalls = 4096;
constexpr std::uint64_t kMostSequenceBytes = std::uint64_t{2} << 30;

constexpr std::uint32_t kNoCase = ~std::uint32_t{0};

/// Nothing shrinks to no elements.
CollectiveSpec spec_for(const WorkloadCall& call, int members, std::uint64_t shrink) {
  CollectiveSpec spec{.collective = call.collective};
  const Traits& traits = spec.traits();
  if (!traits.has_data()) return spec;
  spec.dtype = call.tensors.front().dtype;
  spec.op = traits.reduces ? call.op : Op::kSum;
  spec.premultiplies = traits.reduces && call.premultiplies;
  spec.root = traits.rooted == Rooted::kNo ? 0 : call.root;
  spec.in_place = call.in_place;
  for (const auto& [source, target] : call.pairs) spec.pairing.listed.push_back({source, target});
  std::sort(spec.pairing.listed.begin(), spec.pairing.listed.end());
  if (spec.pairing.listed == Pairing{}.pairs_for(members)) spec.pairing = {};
  if (!call.matrix.empty()) {
    std::vector<std::uint64_t> counts = call.matrix;
    for (std::uint64_t& count : counts) count = (count + shrink - 1) / shrink;
    spec.matrix = std::make_shared<SendMatrix>(std::move(counts));
    spec.count = spec.matrix->longest_block();
    return spec;
  }
  TensorList list;
  for (const auto& [dtype, elements] : call.tensors) {
    if (elements == 0) continue;
    const std::size_t count = count_for({.collective = call.collective, .dtype = dtype}, members,
                                        elements / shrink * size_of(dtype), false);
    spec.count += list.tensors.emplace_back(Tensor{std::max<std::size_t>(count, 1), dtype}).count;
    if (list.tensors.size() == 1) spec.dtype = dtype;
  }
  if (list.tensors.size() > 1) spec.operands = std::move(list);
  return spec;
}

std::uint64_t bytes_of(const WorkloadCall& call) {
  std::uint64_t bytes = 0;
  for (const auto& [dtype, count] : call.tensors) bytes += count * size_of(dtype);
  return bytes;
}

/// The workload's calls as cases on some number of ranks. Calls that have come out alike share one.
struct CallCases {
  CallCases(const Workload& workload, const RankMapping& mapping, int ranks, std::uint64_t shrink) {
    std::vector<std::shared_ptr<const Partition>> partitions;
    for (const SiblingGroups& groups : mapping.groups())
      partitions.push_back(std::make_shared<Partition>(groups, ranks));
    std::unordered_map<std::string, std::uint32_t> known;
    for (const WorkloadCall& own : workload.calls) {
      std::string& reason = reasons.emplace_back();
      numbers.push_back(kNoCase);
      const std::optional<WorkloadCall> call = mapping.map(own);
      if (!call) {
        reason =
            fmt::format("their groups or pairs have no counterpart on {}", counted(ranks, "rank"));
        continue;
      }
      const auto& partition = partitions[call->groups];
      const CollectiveSpec spec = spec_for(*call, partition->largest, shrink);
      Case item{.work = spec, .partition = partition, .bytes = spec.bytes_for(partition->largest)};
      reason =
          spec.traits().has_data() && spec.count == 0 ? "they move no data" : why_impossible(item);
      if (!reason.empty()) continue;
      has_rounded |= call->matrix.empty() && item.bytes != bytes_of(*call);
      const auto [place, is_new] = known.try_emplace(item.id(), cases->size());
      numbers.back() = place->second;
      if (!is_new) continue;
      hashes.push_back(derive(0, place->first));
      cases->push_back(std::move(item));
    }
  }

  std::shared_ptr<std::vector<Case>> cases = std::make_shared<std::vector<Case>>();
  std::vector<std::uint64_t> hashes;   ///< Of their ids.
  std::vector<std::uint32_t> numbers;  ///< By call, its case or kNoCase.
  Words reasons;                       ///< By call, why it has none.
  bool has_rounded = false;
};

/// Takes the trace's calls one by one, and weighs each call or sequence of calls as a case.
class CaseWeigher {
 public:
  CaseWeigher(const CallCases& calls, const ReplayOptions& options, int ranks)
      : calls_(calls),
        is_in_order_(options.is_in_order),
        world_(std::make_shared<Partition>(whole_world(ranks), ranks)) {
    std::string command = "replay";
    for (const std::string& path : options.paths) command += " " + shell_word(path);
    if (options.shrink != 1) command += fmt::format(" --shrink {}", options.shrink);
    if (options.steps) command += fmt::format(" --steps {}", *options.steps);
    if (is_in_order_) command += " --in-order";
    origin_.command = std::make_shared<std::string>(std::move(command));
  }

  void add(std::uint32_t number, std::uint64_t place, std::uint64_t step) {
    // A barrier is checked by its ranks' clocks, and so is timed alone.
    const bool is_alone = !is_in_order_ || (*calls_.cases)[number].bytes == 0;
    const std::uint64_t bytes = (*calls_.cases)[number].bytes;
    if (is_alone || step != origin_.first_step || place != origin_.first_call + order_.size() ||
        order_.size() == kMostSequenceCalls || bytes_ + bytes > kMostSequenceBytes)
      end_sequence();
    if (order_.empty()) {
      origin_.first_call = place;
      origin_.first_step = step;
    }
    order_.push_back(number);
    bytes_ += bytes;
    if (is_alone) end_sequence();
  }

  std::vector<Case> take() && {
    end_sequence();
    return std::move(cases_);
  }

 private:
  void end_sequence() {
    if (order_.empty()) return;
    const auto [place, is_new] = known_.try_emplace(order_, cases_.size());
    if (is_new) cases_.emplace_back(next_case()).terms.origin = origin_;
    ++cases_[place->second].terms.origin->weight;
    order_.clear();
    bytes_ = 0;
  }

  Case next_case() const {
    if (order_.size() == 1) return (*calls_.cases)[order_.front()];
    SequenceSpec sequence{calls_.cases, order_};
    for (const std::uint32_t number : order_)
      sequence.hash = derive(sequence.hash, calls_.hashes[number]);
    return {.work = std::move(sequence), .partition = world_, .bytes = bytes_};
  }

  const CallCases& calls_;
  bool is_in_order_;
  std::shared_ptr<const Partition> world_;
  std::vector<std::uint32_t> order_;  ///< Of the sequence that is being gathered.
  std::uint64_t bytes_ = 0;
  TraceOrigin origin_;
  std::map<std::vector<std::uint32_t>, std::size_t> known_;
  std::vector<Case> cases_;
};

std::string idle_ranks_text(const CallCases& calls, int ranks) {
  std::vector<bool> is_used(ranks);
  std::set<const Partition*> seen;
  for (const Case& item : *calls.cases) {
    const std::vector<Pair>& pairs = item.collective()->pairing.listed;
    if (pairs.empty() && !seen.insert(item.partition.get()).second) continue;
    for (const Group& group : item.partition->groups) {
      for (const auto [source, target] : pairs)
        is_used[group[source]] = is_used[group[target]] = true;
      if (!pairs.empty() || (group.size() == 1 && ranks > 1)) continue;
      for (const int rank : group) is_used[rank] = true;
    }
  }
  std::vector<int> idle;
  for (int rank = 0; rank < ranks; ++rank) {
    if (!is_used[rank]) idle.push_back(rank);
  }
  return idle.empty()
             ? ""
             : fmt::format("No replayed call moves data to or from {}.", numbered("rank", idle));
}

}  // namespace

Workload load_workload(const ReplayOptions& options, std::span<const OutputRequest> outputs,
                       const std::string& other_output) {
  Words written = {other_output};
  for (const OutputRequest& output : outputs) written.push_back(output.path);
  refuse_overwriting(written, options.paths);
  // It may be in a folder that is read, or a shell's pattern may have put it after the option.
  if (const auto trace = std::ranges::find_if(written, holds_trace); trace != written.end())
    throw UsageError("{} is a trace, and no output may replace one", *trace);
  Workload workload;
  try {
    workload = read_workload(options.paths);
  } catch (const UsageError&) {
    if (find_launcher().process == 0) remove_older_outputs(outputs);
    throw;
  }
  if (!options.steps) return workload;
  if (const std::size_t marked = workload.steps().size(); marked > 1) {
    if (marked == *options.steps) return workload;
    throw UsageError("--steps is for a trace that marks none, and this one marks {}", marked);
  }
  if (*options.steps > workload.order.size())
    throw UsageError("--steps: the trace has only {}", counted(workload.order.size(), "call"));
  workload.step_starts.clear();
  for (std::uint64_t step = 0; step < *options.steps; ++step)
    workload.step_starts.push_back(step * workload.order.size() / *options.steps);
  return workload;
}

ReplayPlan plan_replay(const Workload& workload, const ReplayOptions& options, int ranks) {
  const RankMapping mapping(workload, ranks);
  const CallCases calls(workload, mapping, ranks, options.shrink);
  const std::vector<std::span<const std::uint32_t>> steps = workload.steps();
  WorkloadSummary summary{.calls = workload.order.size(),
                          .steps = steps.size(),
                          .not_replayed = workload.not_replayed,
                          .assumptions = workload.assumptions,
                          .trace_ranks = workload.ranks,
                          .shrink = options.shrink};
  for (const NotReplayed& own : workload.not_replayed) summary.calls += own.count;
  for (const std::string& note : {mapping.text(), idle_ranks_text(calls, ranks)}) {
    if (!note.empty()) summary.assumptions.push_back(note);
  }
  if (calls.has_rounded && options.shrink == 1)
    summary.assumptions.emplace_back("Some sizes are rounded to whole elements for each member.");
  CaseWeigher weigher(calls, options, ranks);
  std::map<std::string_view, std::uint64_t> dropped;
  std::uint64_t place = 0;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    for (const std::uint32_t call : steps[step]) {
      ++place;
      if (calls.numbers[call] == kNoCase) {
        ++dropped[calls.reasons[call]];
      } else {
        weigher.add(calls.numbers[call], place, steps.size() > 1 ? step + 1 : 0);
      }
    }
  }
  for (const auto& [reason, count] : dropped)
    summary.not_replayed.push_back({std::string(reason), count});
  return {std::move(weigher).take(), std::move(summary)};
}

JobKind replay_job(std::shared_ptr<const Workload> workload, const ReplayOptions& options) {
  // A job asks for its cases and its summary several times.
  const auto plan_for =
      [workload = std::move(workload), options,
       plans = std::make_shared<std::map<int, ReplayPlan>>()](int ranks) -> const ReplayPlan& {
    if (!plans->contains(ranks)) plans->emplace(ranks, plan_replay(*workload, options, ranks));
    return plans->at(ranks);
  };
  const auto cases_for = [plan_for](const World& world) {
    const auto& [cases, summary] = plan_for(static_cast<int>(world.hosts.size()));
    if (cases.size() > kMostCases)
      throw UsageError("the trace has over {} different calls or sequences", kMostCases);
    if (!cases.empty()) return cases;
    throw UsageError("none of the trace's {} can be replayed{}", counted(summary.calls, "call"),
                     summary.not_replayed.empty() ? "" : ": " + summary.not_replayed.back().reason);
  };
  return {.plan = cases_for, .workload = [plan_for](int ranks) { return plan_for(ranks).summary; }};
}

}  // namespace collbench
