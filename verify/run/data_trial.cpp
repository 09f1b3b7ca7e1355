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

  Findings turn_over(Batch /*done*/, Batch /*next*/) override { return {}; }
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

  Findings turn_over(Batch done, Batch next) override {
    const bool dumps = rank_.settings.dump;
    if (dumps && next.calls == 0)
      dump_.output = read(done.calls - 1, &SlotLayout::output, &SlotLayout::output_is_written);
    for (Operand& operand : operands_) {
      if (rank_.settings.check) {
        check(operand, done, next);
      } else if (case_.in_place || next.calls > done.calls) {
        operand.slots().fill(next);
      }
    }
    if (dumps && next.calls > 0)
      dump_.input = read(next.calls - 1, &SlotLayout::input, &SlotLayout::input_is_read);
    // A graph has its slots' addresses, so each replay works on whatever they have been refilled
    // with.
    if (case_.graph && next.calls > 0 && !graphs_.contains(next.calls))
      graphs_[next.calls] = rank_.device.capture([&] { queue(next.calls); });
    return std::exchange(findings_, {});
  }

  std::chrono::nanoseconds run(Batch batch) override {
    const std::function<void()>* const replay = case_.graph ? &graphs_.at(batch.calls) : nullptr;
    const bool on_device = !rank_.settings.uses_host_clock;
    rank_.line_up();
    rank_.pulse.reach(Stage::kCalling, batch);
    const auto start = std::chrono::steady_clock::now();
    if (on_device) rank_.device.mark();
    replay != nullptr ? (*replay)() : queue(batch.calls);
    if (case_.in_flight > 0) group_.wait();
    if (on_device) rank_.device.mark();
    group_.wait();
    return on_device ? rank_.device.take_marks().back() : std::chrono::steady_clock::now() - start;
  }

  Closing close(std::uint64_t rounds) override {
    Closing closing{.dump = std::move(dump_)};
    // Every member would work out the same coverage.
    if (!rank_.settings.check || case_.partition->places[rank_.ordinal()].position != 0)
      return closing;
    for (Operand& operand : operands_) {
      const std::optional<double> own = operand.slots().values().coverage(rounds);
      if (own) closing.coverage = std::min(closing.coverage.value_or(1), *own);
    }
    return closing;
  }

 private:
  void queue(int calls) {
    const int step = case_.aggregates() ? case_.aggregate : 1;
    int first = 0;
    const auto start_all = [&] {
      for (int slot = first; slot < first + step; ++slot) {
        for (Operand& operand : operands_) operand.start(slot);
      }
    };
    for (; first < calls; first += step)
      case_.coalesces() || step > 1 ? group_.coalesce(std::cref(start_all), case_.in_flight > 0)
                                    : start_all();
  }

  void check(Operand& operand, Batch done, Batch next) {
    if (operand.slots().values().needs_reference() && operand.slots().layout().output_is_written) {
      for (int slot = 0; slot < done.calls; ++slot) check_by_reference(operand, done, slot);
    }
    operand.slots().check(done, next, [&](const Fault& fault) {
      note(fault.round, [&] { return diagnose(fault, operand.scene()); });
    });
  }

  void check_by_reference(Operand& operand, Batch done, int slot) {
    const std::uint64_t round = done.first + slot;
    const bool rounds = operand.slots().values().rounds();
    const double bound =
        rounds ? std::max(rounding_bound(operand.call()), case_.terms.tolerance.value_or(0)) : 0;
    // The reference reads every member's input.
    rank_.pulse.allow(allowance_for(case_.bytes * (operand.call().members + done.calls)));
    const Comparison comparison =
        compare_with_reference(rank_.device, operand.call(), operand.slots(), slot, round, bound);
    if (comparison.mismatch.wrong > 0)
      note(round, [&] { return diagnose(comparison, round, bound, operand.scene()); });
    if (!rounds) return;
    findings_.digests.resize(done.calls);
    findings_.digests[slot] = {round, derive(findings_.digests[slot].hash, comparison.digest)};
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
  std::map<int, std::function<void()>>
      graphs_;  ///< By their calls. NCCL cannot shut down while one lives.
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
