#include <algorithm>
#include <array>
#include <set>

#include "base/resources.h"
#include "kernels/host/isa.h"
#include "transports/descriptor.h"
#include "transports/local/operation.h"

namespace collbench {
namespace {

class LocalCommunicator final : public Communicator {
 public:
  LocalCommunicator(std::shared_ptr<ThreadGroup> shared, int position, Device& device)
      : group_(std::move(shared)), position_(position), device_(device) {}

  Support support(const Call& call) const override {
    if (device_.gpu() != nullptr && call.exchanges_in_place())
      return {"on a GPU, local cannot send from and receive into one buffer"};
    return {why_not_plain(call)};
  }

  std::unique_ptr<Operation> prepare(const Call& call) override {
    return std::make_unique<LocalOperation>(*group_, position_, device_, call);
  }

  void coalesce(const std::function<void()>& starts, bool /*overlapped*/) override { starts(); }
  void wait() override {}

  std::unique_ptr<Communicator> split(int group, int position) override {
    std::vector<ThreadState>& threads = group_->threads;
    threads[position_].group = group;
    group_->barrier.arrive_and_wait();
    if (group >= 0 && position == 0) {
      const auto members =
          static_cast<int>(std::ranges::count(threads, group, &ThreadState::group));
      const auto shared = std::make_shared<ThreadGroup>(members, group_->spin);
      for (ThreadState& thread : threads) {
        if (thread.group == group) thread.new_group = shared;
      }
    }
    group_->barrier.arrive_and_wait();
    if (group < 0) return nullptr;
    return std::make_unique<LocalCommunicator>(std::move(threads[position_].new_group), position,
                                               device_);
  }

 private:
  std::shared_ptr<ThreadGroup> group_;
  int position_;
  Device& device_;
};

class LocalTransport final : public Transport {
 public:
  LocalTransport(int ranks, DeviceKind device)
      : world_(std::make_shared<ThreadGroup>(ranks, ranks <= usable_cpus())), device_(device) {}

  TransportInfo info() const override {
    return {"threads, " + std::string(device_ == DeviceKind::kCpu ? name_of(best_isa()) : "CUDA") +
            " kernels"};
  }

  std::unique_ptr<Communicator> connect(Control& ranks, Device& device) override {
    if (device_ == DeviceKind::kCuda) {
      world_->threads[ranks.index()].gpu = device.info().index;
      world_->barrier.arrive_and_wait();
      std::set<int> gpus;
      for (const ThreadState& thread : world_->threads) gpus.insert(thread.gpu);
      for (const int gpu : gpus) device.gpu()->enable_peer_access(gpu);
    }
    return std::make_unique<LocalCommunicator>(world_, ranks.index(), device);
  }

 private:
  std::shared_ptr<ThreadGroup> world_;
  DeviceKind device_;
};

constexpr std::array kLocalDevices = {DeviceKind::kCpu, DeviceKind::kCuda};

}  // namespace

namespace local {

extern const TransportDescriptor kDescriptor = {
    .name = "local",
    .ranks = TransportDescriptor::Ranks::kThreads,
    .devices = kLocalDevices,
    .describe = [](const TransportOptions&) { return std::string("threads of one process"); },
    .open = [](const TransportRequest& request) -> std::unique_ptr<Transport> {
      return std::make_unique<LocalTransport>(request.ranks, request.device);
    }};

}  // namespace local
}  // namespace collbench
