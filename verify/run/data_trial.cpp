#include "verify/check/diagnosis.h"
#include "verify/check/slots.h"
#include "verify/run/trial.h"

namespace collbench {
namespace {

constexpr int kErrorsDescribed = 4;

class IdleTrial final : public Trial {
 public:
  explicit IdleTrial(const Rank& rank) : rank_(rank) {}

  Findings turn_over(Batch /*done*/, Batch /*next*/) override { return {}; }

  std::chrono::nanoseconds run(Batch /*batch*/) override {
    rank_.line_up();
    return {};
  }

 private:
  const Rank& rank_;
};

class DataTrial final : public Trial {
 public:
  DataTrial(const Rank& rank, const Case& item, Communicator& group, const Group& ranks,
            int position)
      : rank_(rank),
        group_(group),
        position_(position),
        call_(item.call_for(static_cast<int>(ranks.size()))),
        slots_(rank.device, rank.memory, call_,
               SlotLayout(call_, position, item.offset, group.support(call_).result_at_front),
               GroupValues(call_, ranks, item.data, derive(rank.seed, item.id())), position) {
    group_.prepare(call_);
  }

  Findings turn_over(Batch done, Batch next) override {
    const SlotLayout& layout = slots_.layout();
    const bool dumps = rank_.settings.dump;
    if (dumps && next.calls == 0 && layout.output_is_written) {
      dump_.output = slots_.read(done.calls - 1, layout.output);
    }
    Findings findings;
    if (rank_.settings.check) {
      slots_.check(done, next, [&](const Fault& fault) { note(fault, findings); });
    } else if (call_.in_place || next.calls > done.calls) {
      slots_.fill(next);
    }
    if (dumps && next.calls > 0 && layout.input_is_read) {
      dump_.input = slots_.read(next.calls - 1, layout.input);
    }
    return findings;
  }

  std::chrono::nanoseconds run(Batch batch) override {
    rank_.line_up();
    rank_.device.mark();
    for (int slot = 0; slot < batch.calls; ++slot) group_.start(call_, slots_.buffers(slot));
    rank_.device.mark();
    group_.wait();
    return rank_.device.take_marks().back();
  }

  // Every member would give the same answer.
  double coverage(std::uint64_t rounds) const override {
    return position_ == 0 ? slots_.values().coverage(rounds) : 1;
  }

  RankDump dump() const override { return dump_; }

 private:
  void note(const Fault& fault, Findings& findings) {
    if (findings.wrong_calls.empty() || findings.wrong_calls.back() != fault.round) {
      findings.wrong_calls.push_back(fault.round);
    }
    if (described_ == kErrorsDescribed) return;
    ++described_;
    const int ordinal = rank_.ordinal();
    findings.errors.push_back(
        diagnose(fault, {rank_.device, call_, slots_, ordinal, rank_.hosts[ordinal]}));
  }

  const Rank& rank_;
  Communicator& group_;
  int position_;
  Call call_;
  Slots slots_;
  RankDump dump_;
  int described_ = 0;
};

}  // namespace

std::unique_ptr<Trial> make_data_trial(const Rank& rank, const Case& item, Communicator* group) {
  if (group == nullptr) return std::make_unique<IdleTrial>(rank);
  const Partition::Place place = item.partition->places[rank.ordinal()];
  return std::make_unique<DataTrial>(rank, item, *group, item.partition->groups[place.group],
                                     place.position);
}

}  // namespace collbench
