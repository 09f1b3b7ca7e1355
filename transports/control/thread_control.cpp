#include "transports/control/thread_control.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <future>
#include <system_error>
#include <thread>

#include "base/clock.h"
#include "base/resources.h"
#include "transports/control/thread_barrier.h"

namespace collbench {
namespace {

struct SharedThreadState {
  Control& processes;
  std::vector<std::string> gathered;  ///< One for each thread.
  std::string broadcast;
  ThreadBarrier barrier;
  std::vector<int>
      cpus;  ///< Where each thread was last; empty if there are more threads than CPUs.
};

class ThreadControl final : public Control {
 public:
  ThreadControl(SharedThreadState& shared, int thread) : shared_(shared), thread_(thread) {}

  int index() const override { return shared_.processes.index() * threads() + thread_; }
  int size() const override { return shared_.processes.size() * threads(); }
  std::string local_address() const override { return shared_.processes.local_address(); }

  std::vector<std::string> gather(std::string message) override {
    shared_.gathered[thread_] = std::move(message);
    if (!shared_.cpus.empty()) shared_.cpus[thread_] = sched_getcpu();
    shared_.barrier.arrive_and_wait();
    if (!shared_.cpus.empty()) leave_shared_cpu();
    std::vector<std::string> all;
    if (thread_ == 0) {
      for (auto& of_process : gather_values(shared_.processes, shared_.gathered))
        std::move(of_process.begin(), of_process.end(), std::back_inserter(all));
    }
    shared_.barrier.arrive_and_wait();
    return all;
  }

  std::string broadcast(std::string message) override {
    if (thread_ == 0) shared_.broadcast = shared_.processes.broadcast(std::move(message));
    shared_.barrier.arrive_and_wait();
    std::string received = shared_.broadcast;
    shared_.barrier.arrive_and_wait();
    return received;
  }

 private:
  int threads() const { return static_cast<int>(shared_.gathered.size()); }

  /// Linux may start a thread on its parent's CPU, and takes milliseconds to part two that spin.
  /// Until then every call would wait for a switch between them.
  void leave_shared_cpu() {
    const std::vector<int>& cpus = shared_.cpus;
    const auto shares = [&](int thread) {
      return std::count(cpus.begin(), cpus.begin() + thread, cpus[thread]) > 0;
    };
    if (!shares(thread_) || Clock::now() < next_move_) return;
    int earlier = 0;
    for (int thread = 0; thread < thread_; ++thread) earlier += shares(thread) ? 1 : 0;
    move_to_free_cpu(cpus, earlier);
    // On a busy machine the scheduler has its reasons, and soon gets its way.
    if (++moves_ >= kPromptMoves) next_move_ = Clock::now() + std::chrono::seconds(1);
  }

  static constexpr int kPromptMoves = 8;

  SharedThreadState& shared_;
  int thread_;
  int moves_ = 0;
  Clock::time_point next_move_;
};

}  // namespace

void run_ranks(Control& processes, int threads, const std::function<void(Control&)>& body) {
  const bool each_has_cpu = threads <= usable_cpus();
  SharedThreadState shared{processes,
                           std::vector<std::string>(threads),
                           {},
                           {threads, each_has_cpu},
                           std::vector<int>(each_has_cpu ? threads : 0)};
  const auto run = [&](int thread) {
    ThreadControl control(shared, thread);
    body(control);
  };
  // No rank starts until all exist, so that a thread that cannot be made strands none.
  std::promise<bool> all_exist;
  const std::shared_future<bool> go = all_exist.get_future().share();
  std::vector<std::jthread> others;
  try {
    for (int thread = 1; thread < threads; ++thread) {
      others.emplace_back([&run, go, thread] {
        if (go.get()) run(thread);
      });
    }
  } catch (const std::system_error& error) {
    all_exist.set_value(false);
    throw std::system_error(error.code(), fmt::format("cannot start {} threads", threads));
  }
  all_exist.set_value(true);
  run(0);
}

}  // namespace collbench
