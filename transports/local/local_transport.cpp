#include "transports/local/local_transport.h"

#include <algorithm>

#include "kernels/host/isa.h"
#include "kernels/host/machine.h"
#include "transports/local/member.h"

namespace collbench {
namespace {

/// It ends before it returns, even if it is overlapped.
class LocalOperation final : public Operation {
 public:
  LocalOperation(Team& team, int position, Call call)
      : call_(std::move(call)), member_(team, position) {
    member_.prepare(call_);
  }

  void start(Buffers buffers) override { member_.run(call_, buffers); }

 private:
  Call call_;
  Member member_;
};

class LocalCommunicator final : public Communicator {
 public:
  LocalCommunicator(std::shared_ptr<Team> team, int position)
      : team_(std::move(team)), position_(position) {}

  Support support(const Call& /*call*/) const override { return {}; }

  std::unique_ptr<Operation> prepare(const Call& call) override {
    return std::make_unique<LocalOperation>(*team_, position_, call);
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
    return std::make_unique<LocalCommunicator>(std::move(seats[position_].new_team), position);
  }

 private:
  std::shared_ptr<Team> team_;
  int position_;
};

class LocalTransport final : public Transport {
 public:
  explicit LocalTransport(int ranks)
      : world_(std::make_shared<Team>(ranks, ranks <= usable_cpus())) {}

  TransportInfo info() const override {
    return {"threads, " + std::string(name_of(best_isa())) + " kernels"};
  }

  std::unique_ptr<Communicator> connect(Control& ranks, Device& /*device*/) override {
    return std::make_unique<LocalCommunicator>(world_, ranks.index());
  }

 private:
  std::shared_ptr<Team> world_;
};

}  // namespace

std::unique_ptr<Transport> open_local_transport(int ranks) {
  return std::make_unique<LocalTransport>(ranks);
}

}  // namespace collbench
