#include "kernels/host/host_device.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/clock.h"
#include "base/machine.h"
#include "base/resources.h"
#include "base/text.h"
#include "kernels/host/reduce.h"
#include "kernels/host/sweep.h"

namespace collbench {
namespace {

/// Smaller parts would stay in other cores' caches, and so change the time of the next call.
constexpr std::uint64_t kLeastSharedBytes = std::uint64_t{16} << 20;
/// More only wait for memory.
constexpr int kMostThreads = 4;

class HostDevice final : public Device, Reducer {
 public:
  DeviceInfo info() const override { return {cpu_name()}; }
  Reducer& reducer() override { return *this; }
  std::uint64_t available_bytes() const override { return available_memory(); }

  // Each slot is memory that the last call did not touch, so more of them make calls slower than a
  // loop over one buffer.
  std::uint64_t batch_bytes() const override { return std::uint64_t{64} << 10; }

  // No huge pages are asked for: the library should meet the memory that malloc would give it.
  Buffer allocate(std::size_t bytes) override {
    void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) {
      throw std::system_error(errno, std::generic_category(),
                              fmt::format("cannot allocate {}", readable_bytes(bytes)));
    }
    return {static_cast<std::byte*>(data), [bytes](std::byte* start) { munmap(start, bytes); }};
  }

  // Threads that used up a cgroup's quota would have the timed calls throttled.
  void use_cpus(int cpus) override {
    threads_ = has_cpu_quota() ? 1 : std::min({cpus, usable_cpus(), kMostThreads});
  }

  // Never shared, as the first thread to touch a page decides which NUMA node it is on.
  void fill(std::span<const Region> regions) override {
    for (const Region& region : regions) host_fill(region);
  }

  std::vector<Mismatch> check(std::span<const Region> regions,
                              std::span<const Region> next) override {
    std::vector<Mismatch> found(regions.size());
    for (std::size_t i = 0; i < regions.size(); ++i) {
      const Region* const refill = next.empty() ? nullptr : &next[i];
      const auto parts = static_cast<int>(std::min<std::uint64_t>(
          threads_, regions[i].count * regions[i].pattern.element_bytes / kLeastSharedBytes));
      found[i] =
          parts > 1 ? shared_check(regions[i], refill, parts) : host_check(regions[i], refill);
    }
    return found;
  }

  std::vector<std::uint64_t> digest(std::span<const Region> regions) override {
    std::vector<std::uint64_t> hashes;
    for (const Region& region : regions) {
      hashes.push_back(
          std::hash<std::string_view>{}({reinterpret_cast<const char*>(region.data),
                                         region.count * region.pattern.element_bytes}));
    }
    return hashes;
  }

  void reduce(const ReduceStep& step) override { host_reduce(step); }

  void reduce_many(const Reduction& reduction) override {
    const auto& [dtype, op, inputs, outputs, count, members] = reduction;
    // A partial result of this size stays in the first cache while every input is added to it.
    alignas(64) std::array<std::byte, 4096> tile;
    const std::size_t size = size_of(dtype);
    for (std::size_t at = 0; at < count * size; at += tile.size()) {
      const std::size_t bytes = std::min(tile.size(), count * size - at);
      if (inputs.size() == 1) std::memcpy(tile.data(), inputs[0] + at, bytes);
      for (std::size_t i = 1; i < inputs.size(); ++i)
        host_reduce({dtype, op, tile.data(), i == 1 ? inputs[0] + at : tile.data(), inputs[i] + at,
                     bytes / size});
      if (op == Op::kAvg) host_divide(dtype, tile.data(), bytes / size, members);
      for (std::byte* const output : outputs) std::memcpy(output + at, tile.data(), bytes);
    }
  }

  void copy(std::span<std::byte> to, const std::byte* from) override {
    std::memcpy(to.data(), from, to.size());
  }

  void copy_rows(const RowCopy& copy) override {
    for (std::size_t row = 0; row < copy.rows; ++row)
      std::memcpy(copy.to + row * copy.to_pitch, copy.from + row * copy.from_pitch, copy.width);
  }

  void zero(std::span<std::byte> data) override { std::memset(data.data(), 0, data.size()); }

  void read(std::span<std::byte> host, const std::byte* data) override {
    std::copy_n(data, host.size(), host.data());
  }

  void write(std::byte* data, std::span<const std::byte> host) override {
    std::copy_n(host.data(), host.size(), data);
  }

  void mark() override {
    // Any growth of the vector happens before the clock is read.
    auto& time = marks_.emplace_back();
    time = Clock::now();
  }

  std::vector<Duration> take_marks() override {
    std::vector<Duration> times;
    for (const auto time : marks_) times.push_back(time - marks_.front());
    marks_.clear();
    return times;
  }

 private:
  std::vector<Clock::time_point> marks_;
  int threads_ = 1;
};

}  // namespace

std::unique_ptr<Device> open_host_device() { return std::make_unique<HostDevice>(); }

}  // namespace collbench
