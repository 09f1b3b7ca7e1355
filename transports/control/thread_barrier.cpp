#include "transports/control/thread_barrier.h"

#include <thread>

namespace collbench {

void ThreadBarrier::arrive_and_wait() {
  const std::uint32_t generation = generation_.load(std::memory_order_relaxed);
  if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 == threads_) {
    arrived_.store(0, std::memory_order_relaxed);
    if (spin_) {
      generation_.store(generation + 1, std::memory_order_release);
    } else {
      generation_.store(generation + 1);
      generation_.notify_all();
    }
    return;
  }
  if (!spin_) generation_.wait(generation);
  // Yielding now and then keeps a busy machine from turning each wait into a time slice.
  constexpr unsigned kSpinsPerYield = 4096;
  for (unsigned spins = 1; generation_.load(std::memory_order_acquire) == generation; ++spins) {
    if (spins % kSpinsPerYield == 0) std::this_thread::yield();
  }
}

}  // namespace collbench
