#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "base/clock.h"
#include "verify/run/bound_operand.h"
#include "verify/run/executor.h"

namespace collbench {
namespace {

constexpr int kErrorsDescribed = 4;

class DataExecutor final : public Executor {
 public:
  DataExecutor(Rank& rank, const Program& program, std::uint64_t key, int slots)
      : rank_(rank), program_(program) {
    // A split takes every rank, even one that is in none of its groups.
    for (const auto& [partition, collective] : program.collectives) rank.group_in(*partition);
    std::byte* memory = rank.memory;
    for (std::size_t number = 0; number < program.instructions.size(); ++number) {
      const Instruction& instruction = program.instructions[number];
      Communicator* const group = rank.group_in(*instruction.partition);
      if (group == nullptr) continue;
      if (std::ranges::count(groups_, group) == 0) groups_.push_back(group);
      auto& operands =
          instructions_.emplace_back(BoundInstruction{instruction, number, *group}).operands;
      for (const Operand& operand : instruction.operands) {
        operands.push_back({rank, slot_plan_for(program, instruction, operand, rank.settings.check),
                            operands.empty() ? instruction.injection : std::nullopt,
                            derive(key, number << 32 | operands.size()), memory});
        memory = operands.back().slots().address(slots, 0);
      }
    }
    for (BoundInstruction& bound : instructions_) {
      for (BoundOperand& operand : bound.operands) operands_.push_back(&operand);
    }
  }

  bool check(Batch done, PlannedBatch next) override {
    was_copied_ |= rank_.world.unstage();
    const bool is_last = !is_probing_ && !is_own(next);
    if (rank_.settings.dump && is_last)
      dump_.output = read(done.calls - 1, &SlotLayout::output, &SlotLayout::output_is_written);
    if (!rank_.settings.check) return false;
    for (BoundInstruction& bound : instructions_) {
      std::vector<Digest> digests;
      const std::size_t earlier_errors = findings_.errors.size();
      for (BoundOperand& operand : bound.operands) {
        check_by_reference(operand, done, digests);
        if (bound.instruction.replicated_elements > 0)
          digest_outputs(operand.slots(), done, digests);
        check(operand, done, is_last ? PlannedBatch{} : next);
      }
      for (DataError& error : std::span(findings_.errors).subspan(earlier_errors))
        error.instruction = bound.number;
      if (digests.empty()) continue;
      findings_.digests.resize(bound.number + 1);
      findings_.digests.back() = std::move(digests);
    }
    return !findings_.wrong_calls.empty();
  }

  Findings prepare(PlannedBatch next, bool was_any_wrong) override {
    const bool begins_probes =
        next.role == PlannedBatch::Role::kProbe && !std::exchange(is_probing_, true);
    for (BoundOperand* bound : operands_) {
      if (begins_probes) bound->slots().take_default_values();
      if (!rank_.settings.check && !bound->operand().in_place && next.calls <= filled_) continue;
      bound->slots().prepare(next, was_any_wrong, [&](const Fault& fault) {
        findings_.earlier_changes.push_back(diagnose(fault, bound->context()));
        findings_.earlier_changes.back().instruction = number_of(*bound);
      });
    }
    filled_ = std::max(filled_, next.calls);
    if (rank_.settings.dump && is_own(next))
      dump_.input = read(next.calls - 1, &SlotLayout::input, &SlotLayout::input_is_read);
    const bool replays = program_.graph && !operands_.empty() && next.calls > 0 && next.first > 0;
    graph_ = replays ? &graph_for(next.calls) : nullptr;
    rank_.world.stage([&] { queue(0, next.calls, /*is_staging=*/true); });
    return std::exchange(findings_, {});
  }

  Duration run(Batch batch) override {
    const bool on_device = !rank_.settings.uses_host_clock;
    const int together = program_.calls_together;
    const bool connects = batch.calls > together && rank_.heartbeat.read().place.is_connecting;
    rank_.world_barrier();
    if (operands_.empty()) return {};
    rank_.heartbeat.reach(CallStage::kCalling, batch);
    const auto start = Clock::now();
    if (on_device) rank_.device.mark();
    if (connects) connect();
    graph_ != nullptr ? (*graph_)() : queue(connects ? together : 0, batch.calls);
    if (program_.is_in_flight) wait();
    if (on_device) rank_.device.mark();
    wait();
    return on_device ? rank_.device.take_marks().back() : Clock::now() - start;
  }

  RankSummary close(std::uint64_t rounds) override {
    RankSummary summary{.dump = std::move(dump_), .was_copied = was_copied_};
    for (const BoundOperand* bound : operands_) {
      // Every member would work out the same coverage. That of probes says nothing of the timed
      // calls.
      const bool has_other_values = is_probing_ && bound->operand().values.data != Data::kOrdinal;
      if (!rank_.settings.check || has_other_values || bound->operand().position != 0) continue;
      const std::optional<double> own = bound->slots().values().coverage(rounds);
      if (own) summary.coverage = std::min(summary.coverage.value_or(1), *own);
    }
    return summary;
  }

 private:
  struct BoundInstruction {
    const Instruction& instruction;
    std::size_t number;  ///< In the program.
    Communicator& group;
    std::vector<BoundOperand> operands = {};
  };

  std::size_t number_of(const BoundOperand& operand) const {
    const auto holds = [&](const BoundInstruction& bound) {
      return std::ranges::any_of(bound.operands, [&](auto& own) { return &own == &operand; });
    };
    return std::ranges::find_if(instructions_, holds)->number;
  }

  /// Whether the batch has calls on the values that the case names.
  static bool is_own(PlannedBatch batch) {
    return batch.calls > 0 && batch.role != PlannedBatch::Role::kProbe;
  }

  /// A graph has its slots' addresses, so each replay works on whatever they hold by then.
  const std::function<void()>& graph_for(int calls) {
    std::vector<std::size_t> key = {static_cast<std::size_t>(calls)};
    for (const BoundOperand* bound : operands_) key.push_back(bound->slots().layout().shift);
    std::function<void()>& graph = graphs_[key];
    if (!graph) graph = rank_.device.gpu()->capture([&] { queue(0, calls); });
    return graph;
  }

  /// Only a batch's first call has the deadline of a start.
  void connect() {
    queue(0, program_.calls_together);
    wait();
    rank_.heartbeat.set_connecting(false);
  }

  void queue(int first, int calls, bool is_staging = false) {
    const int step = program_.is_in_flight ? 1 : program_.calls_together;
    for (; first < calls; first += step) {
      for (BoundInstruction& bound : instructions_) {
        if (is_staging && !bound.instruction.can_be_staged()) continue;
        const auto start_all = [&] {
          for (int slot = first; slot < first + step; ++slot) {
            for (BoundOperand& operand : bound.operands) operand.start(slot);
          }
        };
        bound.instruction.is_coalesced
            ? bound.group.coalesce(std::cref(start_all), program_.is_in_flight)
            : start_all();
      }
    }
  }

  void wait() {
    for (Communicator* group : groups_) group->wait();
  }

  void check(const BoundOperand& operand, Batch done, PlannedBatch next) {
    std::optional<std::uint64_t> wrong_output;
    findings_.examined += operand.slots().check(done, next, [&](const Fault& fault) {
      if (fault.segment.after == Segment::After::kFlow) wrong_output = fault.call.round;
      // A later step reads what an earlier call wrote, which may have come wrong.
      if (fault.segment.after == Segment::After::kCopy && wrong_output == fault.call.round) return;
      note(fault.call.round, [&] { return diagnose(fault, operand.context()); });
    });
  }

  static void add_digest(std::vector<Digest>& digests, Batch done, int slot, std::uint64_t hash) {
    digests.resize(done.calls);
    digests[slot] = {done.first + slot, derive(digests[slot].hash, hash)};
  }

  void digest_outputs(const Slots& slots, Batch done, std::vector<Digest>& digests) {
    if (!slots.values().needs_agreement()) return;
    const Block output = slots.layout().output;
    const Pattern of_type = slots.values().guard(0, 0);
    std::vector<Region> regions(done.calls);
    for (int slot = 0; slot < done.calls; ++slot)
      regions[slot] = {slots.address(slot, output.offset), output.count, 0, of_type};
    const std::vector<std::uint64_t> hashes = rank_.device.digest(regions);
    for (int slot = 0; slot < done.calls; ++slot) add_digest(digests, done, slot, hashes[slot]);
  }

  void check_by_reference(BoundOperand& operand, Batch done, std::vector<Digest>& digests) {
    const Slots& slots = operand.slots();
    if (!slots.values().needs_reference() || !slots.layout().output_is_written) return;
    const ValueSpec& spec = slots.values().spec();
    const bool rounds = slots.values().rounds();
    const double bound = rounds ? std::max(rounding_bound(spec), spec.tolerance.value_or(0)) : 0;
    for (int slot = 0; slot < done.calls; ++slot) {
      const std::uint64_t round = done.first + slot;
      // The reference reads every member's input.
      rank_.heartbeat.allow(allowance_for(program_.bytes * (spec.members() + done.calls)));
      const ReferenceCheck found = compare_with_reference(rank_.device, slots, slot, round, bound);
      findings_.examined += found.mismatch.examined;
      if (found.mismatch.wrong > 0)
        note(round, [&] { return diagnose(found, round, bound, operand.context()); });
      if (!rounds) continue;
      add_digest(digests, done, slot, found.digest);
      merge(findings_.rounding,
            {found.largest_error, bound, operand.repeats({round, found.digest})});
    }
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
    if (operands_.empty()) return std::nullopt;
    std::vector<std::string> elements;
    for (const BoundOperand* bound : operands_) {
      const SlotLayout& layout = bound->slots().layout();
      if (!(layout.*is_used)) return std::nullopt;
      std::ranges::move(bound->slots().read(slot, layout.*buffer), std::back_inserter(elements));
    }
    return elements;
  }

  Rank& rank_;
  const Program& program_;
  std::vector<BoundInstruction> instructions_;  ///< Those in which this rank has a group.
  std::vector<BoundOperand*> operands_;         ///< Of them all.
  std::vector<Communicator*> groups_;           ///< Of them all, each once.
  /// By their calls and windows. NCCL cannot shut down while one lives.
  std::map<std::vector<std::size_t>, std::function<void()>> graphs_;
  const std::function<void()>* graph_ = nullptr;  ///< For the batch that was last prepared.
  int filled_ = 0;  ///< Slots, which are not filled again if nothing is checked.
  bool is_probing_ = false;
  bool was_copied_ = false;
  Findings findings_;
  RankDump dump_;
  int described_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_data_executor(Rank& rank, const Program& program, std::uint64_t key,
                                             int slots) {
  return std::make_unique<DataExecutor>(rank, program, key, slots);
}

}  // namespace collbench
