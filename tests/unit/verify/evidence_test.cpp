// Takes each piece of evidence away from a run that is otherwise right.

#include <gmock/gmock.h>

#include <type_traits>

#include "kernels/bench/self_check.h"
#include "kernels/cuda/cuda_device.h"
#include "kernels/host/host_device.h"
#include "reports/records/verdict.h"
#include "transports/control/thread_control.h"
#include "transports/descriptor.h"
#include "verify/check/findings.h"
#include "verify/plan/demands.h"
#include "verify/plan/limits.h"
#include "verify/plan/sweep.h"
#include "verify/run/case_runner.h"

namespace collbench {
namespace {

static_assert(!std::is_constructible_v<EarnedStatus, Status>);

template <Status kStatus>
constexpr bool kCanBeSet = requires {
  typename std::integral_constant<Status, EarnedStatus::Failure(kStatus).status>;
};
static_assert(kCanBeSet<Status::kSlow> && !kCanBeSet<Status::kPass>);

enum class Loss : std::uint8_t {
  kNone,
  kOutputChecks,
  kAllChecks,
  kBlindChecks,
  kFindings,
  kLimit
};

/// A device whose check loses what it was told to.
class LossyDevice final : public Device {
 public:
  LossyDevice(DeviceKind kind, Loss loss)
      : real_(kind == DeviceKind::kCpu ? open_host_device() : open_cuda_device(0)), loss_(loss) {}

  std::vector<Mismatch> check(std::span<const Region> regions,
                              std::span<const Region> next) override {
    std::vector<Mismatch> found = real_->check(regions, next);
    for (std::size_t i = 0; i < found.size(); ++i) {
      // Results, unlike a sum's inputs, have this formula, and guards are short.
      const bool is_output = regions[i].count > 256 && regions[i].pattern.formula.index() == 0;
      if (loss_ == Loss::kAllChecks || (loss_ == Loss::kOutputChecks && is_output)) found[i] = {};
      if (loss_ == Loss::kBlindChecks) found[i] = {.examined = found[i].examined};
    }
    return found;
  }

  DeviceInfo info() const override { return real_->info(); }
  std::uint64_t available_bytes() const override { return real_->available_bytes(); }
  std::uint64_t batch_bytes() const override { return real_->batch_bytes(); }
  Buffer allocate(std::size_t bytes) override { return real_->allocate(bytes); }
  void fill(std::span<const Region> regions) override { real_->fill(regions); }
  std::vector<std::uint64_t> digest(std::span<const Region> regions) override {
    return real_->digest(regions);
  }
  Reducer& reducer() override { return real_->reducer(); }
  GpuStream* gpu() override { return real_->gpu(); }
  void copy(std::span<std::byte> to, const std::byte* from) override { real_->copy(to, from); }
  void copy_rows(const RowCopy& copy) override { real_->copy_rows(copy); }
  void zero(std::span<std::byte> data) override { real_->zero(data); }
  void read(std::span<std::byte> host, const std::byte* data) override { real_->read(host, data); }
  void write(std::byte* data, std::span<const std::byte> host) override {
    real_->write(data, host);
  }
  void mark() override { real_->mark(); }
  std::vector<std::chrono::nanoseconds> take_marks() override { return real_->take_marks(); }
  void synchronize() override { real_->synchronize(); }

 private:
  std::unique_ptr<Device> real_;
  Loss loss_;
};

/// A rank whose findings arrive empty.
class SilentControl final : public Control {
 public:
  explicit SilentControl(Control& real) : real_(real) {}

  int index() const override { return real_.index(); }
  int size() const override { return real_.size(); }
  std::string broadcast(std::string message) override { return real_.broadcast(message); }
  std::vector<std::string> gather(std::string message) override {
    const std::string empty = pack(Findings{});
    return real_.gather(message.size() == empty.size() ? empty : message);
  }

 private:
  Control& real_;
};

class LostEvidence : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override {
    if (GetParam() == DeviceKind::kCuda && cuda_status().gpus == 0) GTEST_SKIP() << "no CUDA";
  }

  /// Rank 1 of 2 suffers the loss.
  static Report run_with(Loss loss, bool in_place) {
    const std::vector<std::string> hosts(2, "h");
    std::vector<Case> cases = expand(
        {.collectives = {Collective::kAllReduce}, .sizes = {4096}, .in_place = {in_place}}, hosts);
    apply_limit(parse_limit(Limit::Kind::kMaxLatency, "1000s"), cases);
    Report report{.setup = {.demands = demands_of(cases)}};
    if (loss == Loss::kLimit) cases.front().terms = {};

    const Settings settings{.iters = 4, .warmup = 1};
    const std::unique_ptr<Transport> transport = parse_transport("local")->open({GetParam(), 2});
    Recorder recorder({}, {}, table_view());
    LoneControl process;
    run_ranks(process, 2, [&](Control& real) {
      const bool is_victim = real.index() == 1;
      SilentControl silent(real);
      Control& control = is_victim && loss == Loss::kFindings ? silent : real;
      LossyDevice device(GetParam(), is_victim ? loss : Loss::kNone);
      const std::unique_ptr<Communicator> world = transport->connect(control, device);
      const Buffer memory = device.allocate(1 << 20);
      Heartbeat heartbeat;
      Rank rank{control, device, *world, heartbeat, settings, hosts, 1, memory.get()};
      Result result = CaseRunner(rank, is_victim ? nullptr : &recorder, {}).run(cases.front());
      if (is_victim) return;
      report.applied.insert(result.applied.begin(), result.applied.end());
      report.results.push_back(std::move(result));
    });
    conclude(report, std::nullopt);
    return report;
  }
};

TEST_P(LostEvidence, LeavesNoPass) {
  for (const bool in_place : {false, true}) {
    const Report whole = run_with(Loss::kNone, in_place);
    EXPECT_EQ(whole.verdict, Verdict::kPass) << whole.summary;
    EXPECT_EQ(whole.results[0].elements_checked, 2 * 4 * 1024);
    for (const Loss loss : {Loss::kOutputChecks, Loss::kFindings}) {
      const Report report = run_with(loss, in_place);
      EXPECT_EQ(exit_code(report.verdict), 1);
      EXPECT_THAT(report.summary, testing::HasSubstr("rank 1 on h examined 0 of the 1024"));
      EXPECT_EQ(report.results[0].elements_checked, 4 * 1024);
      EXPECT_EQ(report.results[0].calls_checked, 0);
    }
    EXPECT_EQ(exit_code(run_with(Loss::kLimit, in_place).verdict), 6);
  }
}

TEST_P(LostEvidence, ACheckThatSeesNothingFailsAtStartUp) {
  LossyDevice sound(GetParam(), Loss::kNone);
  EXPECT_NO_THROW(require_working_check(sound));
  for (const Loss loss : {Loss::kAllChecks, Loss::kBlindChecks}) {
    LossyDevice device(GetParam(), loss);
    EXPECT_THROW(require_working_check(device), std::runtime_error);
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, LostEvidence,
                         testing::Values(DeviceKind::kCpu, DeviceKind::kCuda));

}  // namespace
}  // namespace collbench
