#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>

#include "transports/communicator.h"
#include "verify/check/findings.h"
#include "verify/plan/case.h"
#include "verify/plan/settings.h"
#include "verify/run/watchdog.h"

namespace collbench {

/// What one rank works with.
struct Rank {
  Control& control;
  Device& device;
  Communicator& world;
  Watchdog& watchdog;
  const Settings& settings;
  std::span<const std::string> hosts;
  std::uint64_t seed;
  std::byte* memory;

  int ordinal() const { return control.index(); }

  /// Lets all ranks start together, by the transport's own barrier.
  void line_up() const {
    world.start({}, {});
    world.wait();
  }
};

/// One rank's part in one case. All ranks call the same methods in the same order.
class Trial {
 public:
  virtual ~Trial() = default;

  /// Checks `done`, whose clocks have all stopped, and gets ready for `next`. Either may be empty.
  virtual Findings turn_over(Batch done, Batch next) = 0;

  /// Makes the batch's calls and returns how long they took here.
  virtual std::chrono::nanoseconds run(Batch batch) = 0;

  /// Checks that need calls of their own, which are not timed. They start at round `first`.
  virtual Findings probe(std::uint64_t /*first*/) { return {}; }

  /// After `rounds` calls, the share of the group whose failure would have shown.
  virtual double coverage(std::uint64_t /*rounds*/) const { return 1; }

  /// The buffers of the last call, if the settings ask for them.
  virtual RankDump dump() const { return {}; }
};

/// `group` is null on a rank that is in none.
std::unique_ptr<Trial> make_data_trial(const Rank& rank, const Case& item, Communicator* group);
std::unique_ptr<Trial> make_barrier_trial(const Rank& rank, const Case& item, Communicator* group);

}  // namespace collbench
