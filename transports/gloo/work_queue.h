#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace collbench::gloo {

/// Threads that make blocking calls, taking them in the order given. They start at the first need.
class WorkQueue {
 public:
  /// It is told which thread runs it.
  using Work = std::function<void(std::size_t)>;

  void start_threads(std::size_t count) {
    for (std::size_t thread = threads_.size(); thread < count; ++thread)
      threads_.emplace_back([this, thread](const std::stop_token& stop) { serve(stop, thread); });
  }

  void push(Work work) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(work));
    ++unfinished_;
    has_work_.notify_one();
  }

  /// Throws the first failure at once, as the other calls may then never end.
  void wait() {
    std::unique_lock lock(mutex_);
    has_ended_.wait(lock, [this] { return unfinished_ == 0 || failure_; });
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void serve(const std::stop_token& stop, std::size_t thread) {
    std::unique_lock lock(mutex_);
    while (has_work_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
      const Work work = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      std::exception_ptr failure;
      try {
        work(thread);
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      if (!failure_) failure_ = failure;
      if (--unfinished_ == 0 || failure_) has_ended_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::condition_variable has_ended_;
  std::deque<Work> waiting_;
  std::size_t unfinished_ = 0;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace collbench::gloo
