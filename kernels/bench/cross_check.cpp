#include "kernels/bench/cross_check.h"

#include <fmt/format.h>

#include <array>
#include <cstring>

#include "kernels/host/reduce.h"
#include "kernels/host/sweep.h"
#include "kernels/pattern/values.h"

namespace collbench {
namespace {

/// Where a trial's elements are, in memory and in the pattern.
struct ElementRange {
  std::uint64_t offset;
  std::uint64_t count;
  std::uint64_t first;
};

constexpr std::size_t kBufferBytes = std::size_t{160} << 10;
constexpr std::uint64_t kFarIndex = (std::uint64_t{1} << 38) - 15 * Echo::kBlockBytes - 101;

std::array<ElementRange, 4> places_for(DataType dtype) {
  const std::uint64_t several_blocks = 140'000 / size_of(dtype) + 3;
  const std::uint64_t before_echo = (Echo::kBlockBytes - 4096) / size_of(dtype);
  return {{{0, 1, 0},
           {1, 37, 2},
           {0, several_blocks, before_echo},
           {3, several_blocks / 7, kFarIndex}}};
}

/// A device buffer and the host's copy of what it should hold.
struct MirroredBuffer {
  Buffer device;
  std::vector<std::byte> host = std::vector<std::byte>(kBufferBytes);
};

class KernelComparisons {
 public:
  explicit KernelComparisons(Device& device) : device_(device) {
    for (MirroredBuffer& mirror : mirrors_) {
      mirror.device = device.allocate(kBufferBytes);
      device.write(mirror.device.get(), mirror.host);
    }
  }

  void try_pattern(const std::string& name, const Pattern& pattern, const ElementRange& place) {
    MirroredBuffer& mirror = mirrors_[0];
    const auto [on_device, on_host] = fill(mirror, pattern, place);
    expect(agrees(mirror), "fill", name, place);
    expect(device_.check({&on_device, 1}).front() == Mismatch{.examined = place.count},
           "check of right data", name, place);
    const std::uint64_t hash = digest_of(on_device);
    expect(digest_of(on_device) == hash, "digest of the same data", name, place);

    for (const std::uint64_t index : {place.count / 2, place.count - 1}) {
      const std::uint64_t top_byte = (index + 1) * pattern.element_bytes - 1;
      on_host.data[top_byte] ^= index % 2 == 0 ? std::byte{0x80} : std::byte{0x40};
      device_.write(on_device.data + top_byte, {on_host.data + top_byte, 1});
    }
    expect(device_.check({&on_device, 1}).front() == host_check(on_host, nullptr, Isa::kBaseline),
           "check of wrong data", name, place);
    // The two flips of a lone element undo each other.
    if (place.count > 1) expect(digest_of(on_device) != hash, "digest of other data", name, place);
  }

  void try_reduce(const std::string& name, const Draw& draw, Op op, const ElementRange& place) {
    // Moved values round and overflow, which the exact inputs never do.
    const auto [a, host_a] = fill(mirrors_[0], moved_values(draw.dtype, 1), place);
    const auto [b, host_b] = fill(mirrors_[1], moved_values(draw.dtype, 2), place);
    device_.reducer().reduce({draw.dtype, op, a.data, a.data, b.data, place.count});
    host_reduce({draw.dtype, op, host_a.data, host_a.data, host_b.data, place.count},
                Isa::kBaseline);
    expect(agrees(mirrors_[0]), "reduce", name, place);
  }

  const CrossCheck& outcome() const { return outcome_; }

 private:
  std::array<Region, 2> fill(MirroredBuffer& mirror, const Pattern& pattern,
                             const ElementRange& place) {
    const std::uint64_t skip = place.offset * pattern.element_bytes;
    const Region on_device{mirror.device.get() + skip, place.count, place.first, pattern};
    const Region on_host{mirror.host.data() + skip, place.count, place.first, pattern};
    device_.fill({&on_device, 1});
    host_fill(on_host, Isa::kBaseline);
    return {on_device, on_host};
  }

  std::uint64_t digest_of(const Region& region) { return device_.digest({&region, 1}).front(); }

  /// Compares the whole buffer, to see stray writes too. One failure does not cause the next.
  bool agrees(MirroredBuffer& mirror) {
    std::vector<std::byte> actual(kBufferBytes);
    device_.read(actual, mirror.device.get());
    if (std::memcmp(actual.data(), mirror.host.data(), kBufferBytes) == 0) return true;
    device_.write(mirror.device.get(), mirror.host);
    return false;
  }

  void expect(bool right, std::string_view kernel, const std::string& name,
              const ElementRange& place) {
    ++outcome_.comparisons;
    if (right) return;
    outcome_.failures.push_back(fmt::format("{} differs for {}: {} elements at offset {}, index {}",
                                            kernel, name, place.count, place.offset, place.first));
  }

  Device& device_;
  std::array<MirroredBuffer, 2> mirrors_;
  CrossCheck outcome_;
};

}  // namespace

CrossCheck cross_check_kernels(Device& device) {
  KernelComparisons trials(device);
  for (const DataType dtype : all_values<DataType>()) {
    for (const ElementRange& place : places_for(dtype)) {
      trials.try_pattern(fmt::format("moved {}", name_of(dtype)), moved_values(dtype, 1).poisoned(),
                         place);
      for (const Op op : all_values<Op>()) {
        const std::string name = fmt::format("{} {}", name_of(dtype), name_of(op));
        trials.try_reduce(name, {dtype}, op, place);
        for (const int members : {3, 65536}) {
          if (why_unverifiable(dtype, op, members)) continue;
          const Draw draw{dtype, members, 7, place.offset};
          trials.try_pattern(name + " result", reduction_result(draw, op), place);
          for (int position = 0; position < 3; ++position)
            trials.try_pattern(name + " input", reduction_input(draw, op, position), place);
        }
      }
    }
  }
  return trials.outcome();
}

}  // namespace collbench
