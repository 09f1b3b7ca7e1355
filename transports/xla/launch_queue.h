#pragma once

#include <functional>
#include <span>
#include <vector>

#include "transports/communicator.h"
#include "transports/groups/groups.h"
#include "transports/xla/client.h"

namespace collbench::xla {

/// One member's view of a group, and of the others that run the same programs.
struct Replicas {
  std::vector<int> ranks;  ///< By replica.
  Grouping groups;         ///< Of replicas, and all of one size.
  int position = 0;
  int launches = 0;

  int members() const { return static_cast<int>(groups.front().size()); }
  Executable compile(Client& client, std::span<const Call* const> calls) const;
  /// The same on all members, and never 0, which stands for none.
  int next_launch_id();
};

/// The calls that one program makes, with their buffers.
struct LaunchRequest {
  std::vector<const Call*> calls = {};
  std::vector<Buffers> buffers = {};
};

/// One rank's launches, on all its groups. It has Communicator's methods of the same names.
class LaunchQueue {
 public:
  LaunchQueue(Client& client, int rank) : client_(client), rank_(rank) {}

  void start(Replicas& replicas, const LaunchRequest& request, bool overlapped);
  void wait();
  void stage(const std::function<void()>& starts);
  bool unstage();

 private:
  /// Memory of collbench's that a launch reads or writes.
  struct Argument {
    std::span<std::byte> host;
    Owned<PJRT_Buffer> buffer;
    bool is_shared;
    int result = -1;  ///< The one that it is donated for.
    bool is_discarded = false;
  };

  struct PendingLaunch {
    const std::byte* first_output;  ///< It tells the launches of a batch apart.
    Executable executable;
    std::vector<Argument> arguments = {};
    std::vector<PJRT_Buffer*> handles = {};
    Execution execution = {};
  };

  PendingLaunch upload(const Replicas& replicas, const LaunchRequest& request) const;
  void download(const PendingLaunch& launch);

  Client& client_;
  int rank_;
  bool is_staging_ = false;
  std::vector<PendingLaunch> staged_;
  std::size_t started_ = 0;  ///< Of the staged ones, as is the next.
  std::size_t awaited_ = 0;
  std::vector<PendingLaunch> unstaged_;  ///< All are running.
  bool has_copied_ = false;
};

}  // namespace collbench::xla
