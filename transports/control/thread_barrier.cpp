#include "transports/control/thread_barrier.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <thread>

namespace collbench {

void ThreadBarrier::arrive_and_wait() {
  const std::uint32_t generation = generation_.load(std::memory_order_relaxed);
  if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 == threads_) {
    arrived_.store(0, std::memory_order_relaxed);
    generation_.store(generation + 1, std::memory_order_release);
    if (!spin_) syscall(SYS_futex, &generation_, FUTEX_WAKE_PRIVATE, INT_MAX);
    return;
  }
  // Yielding now and then keeps a busy machine from turning each wait into a time slice.
  constexpr unsigned kSpinsPerYield = 4096;
  // std::atomic::wait always yields before it sleeps, which in a crowd only adds switches.
  const unsigned yields = threads_ <= 64 ? 4 : 0;
  for (unsigned spins = 1; generation_.load(std::memory_order_acquire) == generation; ++spins) {
    if (!spin_ && spins > yields) {
      syscall(SYS_futex, &generation_, FUTEX_WAIT_PRIVATE, generation, nullptr);
    } else if (!spin_ || spins % kSpinsPerYield == 0) {
      std::this_thread::yield();
    }
  }
}

}  // namespace collbench
