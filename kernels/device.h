#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/names.h"
#include "kernels/elements/data_type.h"
#include "kernels/elements/op.h"
#include "kernels/pattern/pattern.h"

namespace collbench {

enum class DeviceKind : std::uint8_t { kCpu, kCuda };

template <>
inline constexpr NameTable kNamesOf<DeviceKind> = {"device", {{"cpu", "host"}, {"cuda", "gpu"}}};

struct DeviceInfo {
  std::string name;
  std::string uuid = {};  ///< GPUs only, as are the fields below.
  std::string pci_address = {};
  int index = 0;               ///< Among the visible GPUs.
  int compute_capability = 0;  ///< 90 for sm_90.
};

/// Device memory, aligned to at least 256 bytes. It must not outlive its device.
using Buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Element by element, `out` becomes one step of `op` on `a` and `b`. `out` may be `a` or `b`.
struct ReduceStep {
  DataType dtype;
  Op op;
  std::byte* out;
  const std::byte* a;
  const std::byte* b;
  std::size_t count;
};

/// Element by element, every output becomes the reduction of all inputs, and for an average that
/// over `members`. An output may be one of the inputs, but the first output only the first input.
struct Reduction {
  DataType dtype;
  Op op;
  std::span<const std::byte* const> inputs;
  std::span<std::byte* const> outputs;
  std::size_t count;
  int members;
};

/// Copies `rows` runs of `width` bytes. A pitch is the distance from one run's start to the next.
struct RowCopy {
  std::byte* to;
  std::size_t to_pitch;
  const std::byte* from;
  std::size_t from_pitch;
  std::size_t width;
  std::size_t rows;
};

/// A device's arithmetic, for transports that have none of their own.
class Reducer {
 public:
  virtual ~Reducer() = default;

  virtual void reduce(const ReduceStep& step) = 0;
  virtual void reduce_many(const Reduction& reduction) = 0;
};

/// What only a GPU has.
class GpuStream {
 public:
  virtual ~GpuStream() = default;

  /// The cudaStream_t that the device's work is queued on.
  virtual void* handle() = 0;
  virtual bool is_idle() = 0;
  /// Records the work that `queue` asks for, and does none of it. Each call of the result queues
  /// all of it.
  virtual std::function<void()> capture(const std::function<void()>& queue) = 0;
  /// Lets copies and reductions use the memory of the GPU with that index.
  virtual void enable_peer_access(int index) = 0;
};

/// Holds one rank's buffers and runs its kernels, in the order asked. Work may still be queued when
/// a method returns, unless it returns data. Only the thread that opened a device may use it.
class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceInfo info() const = 0;
  virtual Reducer& reducer() = 0;
  /// Null on the CPU.
  virtual GpuStream* gpu() { return nullptr; }

  /// How much `allocate` could give now, if no other rank took any.
  virtual std::uint64_t available_bytes() const = 0;
  /// How many bytes of inputs a batch of calls may have without changing what is measured.
  virtual std::uint64_t batch_bytes() const = 0;
  virtual Buffer allocate(std::size_t bytes) = 0;

  virtual void fill(std::span<const Region> regions) = 0;
  /// Gives a Mismatch for each region, and fills any `next`, which is the same memory with other
  /// patterns. After a mismatch the fill is incomplete: that region is left as it was from its
  /// first wrong element on.
  virtual std::vector<Mismatch> check(std::span<const Region> regions,
                                      std::span<const Region> next = {}) = 0;
  /// A hash of each region's bytes, which is comparable between devices of one kind if the
  /// regions lie alike.
  virtual std::vector<std::uint64_t> digest(std::span<const Region> regions) = 0;
  /// Lets checks use up to this many of the rank's CPUs.
  virtual void use_cpus(int /*cpus*/) {}

  virtual void copy(std::span<std::byte> to, const std::byte* from) = 0;
  virtual void copy_rows(const RowCopy& copy) = 0;
  virtual void zero(std::span<std::byte> data) = 0;
  virtual void read(std::span<std::byte> host, const std::byte* data) = 0;
  virtual void write(std::byte* data, std::span<const std::byte> host) = 0;

  /// Notes the time at which the work asked for so far ends.
  virtual void mark() = 0;
  /// The times of the marks since the last such call, counted from the first of them.
  virtual std::vector<Duration> take_marks() = 0;
  virtual void synchronize() {}
};

}  // namespace collbench
