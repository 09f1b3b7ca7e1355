#include <algorithm>
#include <map>
#include <utility>

#include "verify/run/operand.h"
#include "verify/run/trial.h"

namespace collbench {
namespace {

constexpr int kErrorsDescribed = 4;

class IdleTrial final : public Trial {
 public:
  explicit IdleTrial(const Rank& rank) : rank_(rank) {}

  bool check(Batch /*done*/, PlannedBatch /*next*/) override { return false; }
  Findings prepare(PlannedBatch /*next*/, bool /*was_any_wrong*/) override { return {}; }
  Closing close(std::uint64_t /*rounds*/) override { return {}; }

  std::chrono::nanoseconds run(Batch /*batch*/) override {
    rank_.line_up();
    return {};
  }

 private:
  const Rank& rank_;
};

class DataTrial final : public Trial {
 public:
  DataTrial(Rank& rank, const Case& item, Communicator& group, int slots)
      : rank_(rank), case_(item), group_(group) {
    const int own_group = item.partition->places[rank.ordinal()].group;
    std::byte* memory = rank.memory;
    for (Call& call : item.calls_for(static_cast<int>(item.partition->groups[own_group].size()))) {
      const std::size_t number = operands_.size();
      memory = operands_.emplace_back(rank, item, std::move(call), number, memory)
                   .slots()
                   .address(slots, 0);
    }
  }

  bool check(Batch done, PlannedBatch next) override {
    const bool is_last = !is_probing_ && !is_own(next);
    if (rank_.settings.dump && is_last)
      dump_.output = read(done.calls - 1, &SlotLayout::output, &SlotLayout::output_is_written);
    if (!rank_.settings.check) return false;
    for (Operand& operand : operands_) check(operand, done, is_last ? PlannedBatch{} : next);
    return !findings_.wrong_calls.empty();
  }

  Findings prepare(PlannedBatch next, bool was_any_wrong) override {
    if (next.role == PlannedBatch::Role::kProbe && !std::exchange(is_probing_, true)) {
      for (Operand& operand : operands_) operand.take_default_values(case_);
    }
    if (rank_.settings.check || case_.in_place || next.calls > filled_) {
      filled_ = next.calls;
      for (Operand& operand : operands_) {
        operand.slots().prepare(next, was_any_wrong, [&](const Fault& fault) {
          findings_.earlier_changes.push_back(diagnose(fault, operand.context()));
        });
      }
    }
    if (rank_.settings.dump && is_own(next))
      dump_.input = read(next.calls - 1, &SlotLayout::input, &SlotLayout::input_is_read);
    replay_ = case_.graph && next.calls > 0 && next.first > 0 ? &graph_for(next.calls) : nullptr;
    return std::exchange(findings_, {});
  }

  std::chrono::nanoseconds run(Batch batch) override {
    const bool on_device = !rank_.settings.uses_host_clock;
    const bool connects = batch.calls > case_.step() && rank_.heartbeat.read().place.is_connecting;
    rank_.line_up();
    rank_.heartbeat.reach(Stage::kCalling, batch);
    const auto start = std::chrono::steady_clock::now();
    if (on_device) rank_.device.mark();
    if (connects) connect();
    replay_ != nullptr ? (*replay_)() : queue(connects ? case_.step() : 0, batch.calls);
    if (case_.in_flight > 0) group_.wait();
    if (on_device) rank_.device.mark();
    group_.wait();
    return on_device ? rank_.device.take_marks().back() : std::chrono::steady_clock::now() - start;
  }

  Closing close(std::uint64_t rounds) override {
    Closing closing{.dump = std::move(dump_)};
    // Every member would work out the same coverage. That of probes says nothing of the timed
    // calls.
    const bool has_other_values = is_probing_ && case_.data != Data::kOrdinal;
    if (!rank_.settings.check || has_other_values ||
        case_.partition->places[rank_.ordinal()].position != 0)
      return closing;
    for (Operand& operand : operands_) {
      const std::optional<double> own = operand.slots().values().coverage(rounds);
      if (own) closing.coverage = std::min(closing.coverage.value_or(1), *own);
    }
    return closing;
  }

 private:
  /// Whether the batch has calls on the values that the case names.
  static bool is_own(PlannedBatch batch) {
    return batch.calls > 0 && batch.role != PlannedBatch::Role::kProbe;
  }

  /// A graph has its slots' addresses, so each replay works on whatever they hold by then.
  const std::function<void()>& graph_for(int calls) {
    std::vector<std::size_t> key = {static_cast<std::size_t>(calls)};
    for (Operand& operand : operands_) key.push_back(operand.slots().layout().shift);
    std::function<void()>& graph = graphs_[key];
    if (!graph) graph = rank_.device.gpu()->capture([&] { queue(0, calls); });
    return graph;
  }

  /// Only a batch's first call has the deadline of a start.
  void connect() {
    queue(0, case_.step());
    group_.wait();
    rank_.heartbeat.set_connecting(false);
  }

  void queue(int first, int calls) {
    const int step = case_.aggregates() ? case_.aggregate : 1;
    const auto start_all = [&] {
      for (int slot = first; slot < first + step; ++slot) {
        for (Operand& operand : operands_) operand.start(slot);
      }
    };
    for (; first < calls; first += step)
      case_.coalesces() || step > 1 ? group_.coalesce(std::cref(start_all), case_.in_flight > 0)
                                    : start_all();
  }

  void check(Operand& operand, Batch done, PlannedBatch next) {
    Slots& slots = operand.slots();
    if (slots.values().needs_reference() && slots.layout().output_is_written) {
      for (int slot = 0; slot < done.calls; ++slot) check_by_reference(operand, done, slot);
    }
    if (case_.collective == Collective::kAllReduce && slots.values().needs_agreement())
      digest_outputs(slots, done);
    std::optional<std::uint64_t> wrong_output;
    findings_.examined += slots.check(done, next, [&](const Fault& fault) {
      if (fault.segment.after == Segment::After::kFlow) wrong_output = fault.call.round;
      // A reshard's later call reads what an earlier one wrote, which may have come wrong.
      if (fault.segment.after == Segment::After::kCopy && wrong_output == fault.call.round) return;
      note(fault.call.round, [&] { return diagnose(fault, operand.context()); });
    });
  }

  void digest_outputs(const Slots& slots, Batch done) {
    const Block output = slots.layout().output;
    const Pattern of_type = slots.values().guard(0, 0);
    std::vector<Region> regions(done.calls);
    for (int slot = 0; slot < done.calls; ++slot)
      regions[slot] = {slots.address(slot, output.offset), output.count, 0, of_type};
    const std::vector<std::uint64_t> hashes = rank_.device.digest(regions);
    for (int slot = 0; slot < done.calls; ++slot) add_digest(done, slot, hashes[slot]);
  }

  void add_digest(Batch done, int slot, std::uint64_t hash) {
    findings_.digests.resize(done.calls);
    findings_.digests[slot] = {done.first + slot, derive(findings_.digests[slot].hash, hash)};
  }

  void check_by_reference(Operand& operand, Batch done, int slot) {
    const std::uint64_t round = done.first + slot;
    const bool rounds = operand.slots().values().rounds();
    const double bound =
        rounds ? std::max(rounding_bound(operand.call()), case_.terms.tolerance.value_or(0)) : 0;
    // The reference reads every member's input.
    rank_.heartbeat.allow(allowance_for(case_.bytes * (operand.call().members + done.calls)));
    const Comparison comparison =
        compare_with_reference(rank_.device, operand.call(), operand.slots(), slot, round, bound);
    findings_.examined += comparison.mismatch.examined;
    if (comparison.mismatch.wrong > 0)
      note(round, [&] { return diagnose(comparison, round, bound, operand.context()); });
    if (!rounds) return;
    add_digest(done, slot, comparison.digest);
    const Rounding so_far = findings_.rounding.value_or(Rounding{});
    findings_.rounding = {std::max(so_far.largest_error, comparison.largest_error),
                          std::max(so_far.bound, bound)};
  }

  template <typename Describe>
  void note(std::uint64_t round, Describe describe) {
    if (findings_.wrong_calls.empty() || findings_.wrong_calls.back() != round)
      findings_.wrong_calls.push_back(round);
    if (described_ == kErrorsDescribed) return;
    ++described_;
    findings_.errors.push_back(describe());
  }

  /// The tensors one after another.
  std::optional<std::vector<std::string>> read(int slot, Block SlotLayout::*buffer,
                                               bool SlotLayout::*is_used) {
    std::vector<std::string> elements;
    for (Operand& operand : operands_) {
      const SlotLayout& layout = operand.slots().layout();
      if (!(layout.*is_used)) return std::nullopt;
      std::ranges::move(operand.slots().read(slot, layout.*buffer), std::back_inserter(elements));
    }
    return elements;
  }

  Rank& rank_;
  const Case& case_;
  Communicator& group_;
  std::vector<Operand> operands_;
  /// By their calls and windows. NCCL cannot shut down while one lives.
  std::map<std::vector<std::size_t>, std::function<void()>> graphs_;
  const std::function<void()>* replay_ = nullptr;  ///< For the batch that was last prepared.
  int filled_ = 0;  ///< Slots, which are not filled again if nothing is checked.
  bool is_probing_ = false;
  Findings findings_;
  RankDump dump_;
  int described_ = 0;
};

}  // namespace

std::unique_ptr<Trial> make_data_trial(Rank& rank, const Case& item, int slots) {
  Communicator* const group = rank.group_in(*item.partition);
  if (group == nullptr) return std::make_unique<IdleTrial>(rank);
  return std::make_unique<DataTrial>(rank, item, *group, slots);
}

}  // namespace collbench
