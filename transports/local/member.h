#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "transports/communicator.h"
#include "transports/control/thread_barrier.h"

namespace collbench {

struct ThreadGroup;

/// What one thread shows to its group, on a cache line of its own.
struct alignas(64) ThreadState {
  Buffers buffers;
  int gpu = 0;
  int group = -1;                          ///< During a split.
  std::shared_ptr<ThreadGroup> new_group;  ///< During a split.
};

/// The threads of one group.
struct ThreadGroup {
  ThreadGroup(int members, bool may_spin)
      : threads(members), spin(may_spin), barrier(members, may_spin) {}

  std::vector<ThreadState> threads;
  bool spin;
  alignas(64) ThreadBarrier barrier;
};

/// One thread's part in each collective. Between two barriers it reads and writes its group's
/// buffers directly, and no two threads write the same bytes. Exchanges in place need host memory.
class Member {
 public:
  Member(ThreadGroup& threads, int position, Device& device)
      : group_(threads), position_(position), device_(device) {}

  void prepare(const Call& call);
  void run(const Call& call, Buffers buffers);

 private:
  void move_data(const Call& call);
  void reduce(const Call& call, Block from, std::size_t to, int first_receiver, int receivers);
  void exchange_in_place(const Call& call);
  void permute(const Call& call);
  void copy(int from, Block block, int to, std::size_t offset) const;
  Block own_share(std::size_t count) const;

  ThreadGroup& group_;
  int position_;
  Device& device_;
  std::size_t element_bytes_ = 0;
  std::optional<int> source_;
  std::vector<std::byte> scratch_;
  std::vector<const std::byte*> inputs_;
  std::vector<std::byte*> outputs_;
};

}  // namespace collbench
