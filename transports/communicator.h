#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/device.h"
#include "transports/algorithms.h"
#include "transports/call/call.h"
#include "transports/control/control.h"

namespace collbench {

/// Where one member's data is. In place they overlap as buffer_shape says.
struct Buffers {
  std::byte* input = nullptr;
  std::byte* output = nullptr;
};

/// How a transport would run a call.
struct Support {
  std::string skip_reason = {};  ///< Not empty if it cannot.
  std::string own_work = {};     ///< What collbench adds to the library's call within the time.
  /// In place, the result starts the buffer and the rest of the input may be overwritten.
  bool result_at_front = false;
};

/// For a transport that has neither premultiplied sums nor graphs; empty if the call needs neither.
inline std::string why_not_plain(const Call& call) {
  if (call.premultiplies) return "this transport has no premulsum";
  return call.captured ? "this transport's calls cannot be captured in a graph" : "";
}

/// A call that is ready to be made any number of times. It must not outlive its communicator, nor
/// end while a call that it started is running.
class Operation {
 public:
  virtual ~Operation() = default;

  /// Issues the call after the device's earlier work. Unless the call is overlapped, the device's
  /// later work follows it.
  virtual void start(Buffers buffers) = 0;
};

/// One rank's end of a group. A library's failure is thrown. No method has a deadline of its own.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual Support support(const Call& call) const = 0;

  /// Whether the first call of each collective may have to connect, and not only the first of all.
  virtual bool connects_for_each_collective() const { return false; }

  /// Whether it takes a tensor's shape in a Call, and so needs no contiguous blocks.
  virtual bool takes_shapes() const { return false; }

  /// Whether the library must compile calls and be handed their buffers. `prepare` and a case's
  /// first `stage` are then held to the deadline of a start.
  virtual bool needs_staging() const { return false; }

  /// Every member calls this together, once, before any split. It gives the memory for all calls,
  /// which must outlive the communicators.
  virtual Buffer allocate(Device& device, std::size_t bytes) { return device.allocate(bytes); }

  /// Does the local work for `call` that should not be timed.
  virtual std::unique_ptr<Operation> prepare(const Call& call) = 0;

  /// Makes one call of the overlapped operations that `starts` starts. That call is itself
  /// overlapped or not.
  virtual void coalesce(const std::function<void()>& starts, bool overlapped) = 0;

  /// Returns when every started call has left its result in this rank's buffers.
  virtual void wait() = 0;

  /// Only where staging is needed, and on the communicator of all ranks, for its groups too. The
  /// calls that `starts` starts are not made, but got ready to be started next, in the same order.
  /// Their results may reach the buffers only in `unstage`. Other calls do all that in `start`.
  virtual void stage(const std::function<void()>& /*starts*/) {}

  /// Says whether any call since the last time has worked on copies of its buffers.
  virtual bool unstage() { return false; }

  /// Every member calls this. Those with the same `group` get a communicator in which they have the
  /// given `position`; those with a negative one get null.
  virtual std::unique_ptr<Communicator> split(int group, int position) = 0;

  // Only a transport whose descriptor has `algorithms` needs the rest.

  /// As `split`, on the communicator of all `ranks`, but the new one keeps to this algorithm.
  virtual std::unique_ptr<Communicator> split_forcing(const Algorithm& /*algorithm*/,
                                                      Control& /*ranks*/, int /*group*/,
                                                      int /*position*/) {
    throw std::logic_error("this transport has no algorithms");
  }

  /// Every member of such a communicator calls this. It is empty if the call would use the
  /// algorithm, and otherwise says why it would fail or run as another.
  virtual std::string why_not_forced(const Call& /*call*/) { return "no algorithm was forced"; }
};

struct TransportInfo {
  std::string version;
  std::string library = {};                ///< The file that was loaded, where there is a choice.
  std::vector<std::string> warnings = {};  ///< Of what was asked of the library, but is not so.
};

/// One process's hold on a library. It outlives its communicators.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual TransportInfo info() const = 0;

  /// Whether every rank must allocate the same number of bytes, in whole pages.
  virtual bool needs_equal_memory() const { return false; }

  /// Every rank calls this from its own thread, for a communicator of all ranks in `ranks`' order.
  virtual std::unique_ptr<Communicator> connect(Control& ranks, Device& device) = 0;
};

}  // namespace collbench
