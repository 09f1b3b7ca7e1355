#include "transports/local/local_transport.h"

#include <algorithm>
#include <set>

#include "kernels/host/isa.h"
#include "kernels/host/resources.h"
#include "transports/local/member.h"

namespace collbench {
namespace {

/// It ends before it returns, even if it is overlapped.
class LocalOperation final : public Operation {
 public:
  LocalOperation(Team& team, int position, Device& device, Call call)
      : call_(std::move(call)), member_(team, position, device) {
    member_.prepare(call_);
  }

  void start(Buffers buffers) override { member_.run(call_, buffers); }

 private:
  Call call_;
  Member member_;
};

class LocalCommunicator final : public Communicator {
 public:
  LocalCommunicator(std::shared_ptr<Team> team, int position, Device& device)
      : team_(std::move(team)), position_(position), device_(device) {}

  Support support(const Call& call) const override {
    if (device_.stream() != nullptr && call.exchanges_in_place())
      return {"on a GPU, local cannot send from and receive into one buffer"};
    return {why_only_nccl(call)};
  }

  std::unique_ptr<Operation> prepare(const Call& call) override {
    return std::make_unique<LocalOperation>(*team_, position_, device_, call);
  }

  void coalesce(const std::function<void()>& starts, bool /*overlapped*/) override { starts(); }
  void wait() override {}

  std::unique_ptr<Communicator> split(int group, int position) override {
    std::vector<Seat>& seats = team_->seats;
    seats[position_].group = group;
    team_->barrier.arrive_and_wait();
    if (group >= 0 && position == 0) {
      const auto members = static_cast<int>(std::ranges::count(seats, group, &Seat::group));
      const auto team = std::make_shared<Team>(members, team_->spin);
      for (Seat& seat : seats) {
        if (seat.group == group) seat.new_team = team;
      }
    }
    team_->barrier.arrive_and_wait();
    if (group < 0) return nullptr;
    return std::make_unique<LocalCommunicator>(std::move(seats[position_].new_team), position,
                                               device_);
  }

 private:
  std::shared_ptr<Team> team_;
  int position_;
  Device& device_;
};

class LocalTransport final : public Transport {
 public:
  LocalTransport(int ranks, DeviceKind device)
      : world_(std::make_shared<Team>(ranks, ranks <= usable_cpus())), device_(device) {}

  TransportInfo info() const override {
    return {"threads, " + std::string(device_ == DeviceKind::kCpu ? name_of(best_isa()) : "CUDA") +
            " kernels"};
  }

  std::unique_ptr<Communicator> connect(Control& ranks, Device& device) override {
    if (device_ == DeviceKind::kCuda) {
      world_->seats[ranks.index()].gpu = device.info().index;
      world_->barrier.arrive_and_wait();
      std::set<int> gpus;
      for (const Seat& seat : world_->seats) gpus.insert(seat.gpu);
      for (const int gpu : gpus) device.reach(gpu);
    }
    return std::make_unique<LocalCommunicator>(world_, ranks.index(), device);
  }

 private:
  std::shared_ptr<Team> world_;
  DeviceKind device_;
};

}  // namespace

std::unique_ptr<Transport> open_local_transport(int ranks, DeviceKind device) {
  return std::make_unique<LocalTransport>(ranks, device);
}

}  // namespace collbench
