#pragma once

#include <atomic>
#include <cstdint>

namespace collbench {

/// A reusable barrier that orders memory between its threads.
class ThreadBarrier {
 public:
  /// With `spin`, waiters never sleep: waking one takes longer than most collectives. That only
  /// suits threads that each have a CPU.
  ThreadBarrier(int threads, bool spin) : threads_(threads), spin_(spin) {}

  void arrive_and_wait();

 private:
  int threads_;
  bool spin_;
  std::atomic<int> arrived_ = 0;
  std::atomic<std::uint32_t> generation_ = 0;
};

}  // namespace collbench
