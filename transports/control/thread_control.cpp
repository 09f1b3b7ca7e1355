#include "transports/control/thread_control.h"

#include <fmt/format.h>

#include <future>
#include <system_error>
#include <thread>

#include "kernels/host/resources.h"
#include "transports/control/thread_barrier.h"

namespace collbench {
namespace {

struct Shared {
  Control& processes;
  std::vector<std::string> gathered;  ///< One for each thread.
  std::string broadcast;
  ThreadBarrier barrier;
};

class ThreadControl final : public Control {
 public:
  ThreadControl(Shared& shared, int thread) : shared_(shared), thread_(thread) {}

  int index() const override { return shared_.processes.index() * threads() + thread_; }
  int size() const override { return shared_.processes.size() * threads(); }

  std::vector<std::string> gather(std::string message) override {
    shared_.gathered[thread_] = std::move(message);
    shared_.barrier.arrive_and_wait();
    std::vector<std::string> all;
    if (thread_ == 0) {
      for (auto& of_process : gather_values(shared_.processes, shared_.gathered)) {
        std::move(of_process.begin(), of_process.end(), std::back_inserter(all));
      }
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

  Shared& shared_;
  int thread_;
};

}  // namespace

void run_ranks(Control& processes, int threads, const std::function<void(Control&)>& body) {
  Shared shared{
      processes, std::vector<std::string>(threads), {}, {threads, threads <= usable_cpus()}};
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
