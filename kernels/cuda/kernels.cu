// The tests also compile this file for the host and run its threads one after another, so the
// kernels use no shared memory, barriers or shuffles.

#include "kernels/cuda/kernels.h"
#include "kernels/elements/arithmetic.h"

namespace collbench::cuda {
namespace {

template <typename T>
struct alignas(kPackBytes) Pack {
  static constexpr unsigned kCount = kPackBytes / sizeof(T);
  T items[kCount];
};

/// How some elements divide into a head, packs at aligned addresses, and a tail.
struct Cut {
  std::uint64_t head;
  std::uint64_t packs;
  std::uint64_t loose;   ///< Elements in the head and the tail together.
  std::uint64_t packed;  ///< Elements in the packs.

  __device__ Cut(const std::byte* data, std::uint64_t count, std::uint32_t element_bytes) {
    const std::uint64_t gap = (0 - reinterpret_cast<std::uintptr_t>(data)) % kPackBytes;
    const std::uint32_t to_boundary = static_cast<std::uint32_t>(gap) / element_bytes;
    head = to_boundary < count ? to_boundary : count;
    packs = (count - head) * element_bytes / kPackBytes;
    packed = packs * (std::uint32_t{kPackBytes} / element_bytes);
    loose = count - packed;
  }

  __device__ std::uint64_t loose_element(std::uint64_t number) const {
    return number < head ? number : number + packed;
  }
};

constexpr std::uint64_t kPacksPerBlock = kBlockBytes / kPackBytes;

__device__ std::uint32_t job_of_block(const Sweep& sweep) {
  std::uint32_t low = 0;
  for (std::uint32_t high = sweep.count; high - low > 1;) {
    const std::uint32_t middle = (low + high) / 2;
    (sweep.jobs[middle].first_block <= blockIdx.x ? low : high) = middle;
  }
  return low;
}

/// The 16 bytes of a pattern from `byte` on. For narrow types they may start inside a word.
template <typename Concrete, typename Word>
__device__ __forceinline__ Pack<Word> pack_at(const Concrete& formula, Word flip,
                                              std::uint64_t byte) {
  const std::uint64_t first = byte / sizeof(Word);
  Pack<Word> pack;
  for (unsigned i = 0; i < pack.kCount; ++i) {
    pack.items[i] = formula(WordIndex<Word>::of(first + i)) ^ flip;
  }
  if constexpr (sizeof(Word) == 4) {
    if (const unsigned shift = 8 * (byte % 4); shift != 0) {
      const Word last = formula(WordIndex<Word>::of(first + pack.kCount)) ^ flip;
      for (unsigned i = 0; i < pack.kCount; ++i) {
        const Word next = i + 1 < pack.kCount ? pack.items[i + 1] : last;
        pack.items[i] = (pack.items[i] >> shift) | (next << (32 - shift));
      }
    }
  }
  return pack;
}

template <typename Concrete>
__device__ void fill_block(const Region& region, const Concrete formula, std::uint64_t block) {
  using Word = typename Concrete::Word;
  const std::uint32_t size = region.pattern.element_bytes;
  const auto flip = static_cast<Word>(region.pattern.flip);
  const Cut cut(region.data, region.count, size);
  auto* const packs = reinterpret_cast<Pack<Word>*>(region.data + cut.head * size);
  const std::uint64_t start = (region.first + cut.head) * size;
  const std::uint64_t end = (block + 1) * kPacksPerBlock;
  for (std::uint64_t i = block * kPacksPerBlock + threadIdx.x; i < end && i < cut.packs;
       i += kThreadsPerBlock) {
    packs[i] = pack_at(formula, flip, start + i * kPackBytes);
  }
  if (block == 0 && threadIdx.x < cut.loose) {
    const std::uint64_t index = cut.loose_element(threadIdx.x);
    const std::uint64_t element = region.pattern.element_by(formula, region.first + index);
    for (std::uint32_t byte = 0; byte < size; ++byte) {
      region.data[index * size + byte] = static_cast<std::byte>(element >> (8 * byte));
    }
  }
}

/// The slow path, for loose elements and for packs that are known to be wrong.
template <typename Concrete>
__device__ void check_elements(const Region& region, const Concrete& formula, std::uint64_t first,
                               std::uint32_t count, Mismatch& found) {
  const std::uint32_t size = region.pattern.element_bytes;
  for (std::uint64_t index = first; index < first + count; ++index) {
    std::uint64_t actual = 0;
    for (std::uint32_t byte = 0; byte < size; ++byte) {
      actual |= static_cast<std::uint64_t>(region.data[index * size + byte]) << (8 * byte);
    }
    if (region.pattern.accepts(actual, region.pattern.element_by(formula, region.first + index))) {
      continue;
    }
    ++found.wrong;
    found.first = index < found.first ? index : found.first;
    found.last = index > found.last ? index : found.last;
  }
}

template <typename Concrete>
__device__ Mismatch check_block(const Region& region, const Concrete formula, std::uint64_t block) {
  using Word = typename Concrete::Word;
  const std::uint32_t size = region.pattern.element_bytes;
  const auto flip = static_cast<Word>(region.pattern.flip);
  const Tolerance tolerance = region.pattern.tolerance;
  const Cut cut(region.data, region.count, size);
  const auto* const packs = reinterpret_cast<const Pack<Word>*>(region.data + cut.head * size);
  const std::uint64_t start = (region.first + cut.head) * size;
  const std::uint64_t begin = block * kPacksPerBlock + threadIdx.x;
  const std::uint64_t block_end = (block + 1) * kPacksPerBlock;
  const std::uint64_t end = block_end < cut.packs ? block_end : cut.packs;

  Word wrong = 0;
  std::uint64_t i = begin;
  for (; i + std::uint64_t{kPacksInFlight - 1} * kThreadsPerBlock < end;
       i += std::uint64_t{kPacksInFlight} * kThreadsPerBlock) {
    Pack<Word> actual[kPacksInFlight];
    for (std::uint64_t k = 0; k < kPacksInFlight; ++k) actual[k] = packs[i + k * kThreadsPerBlock];
    COLLBENCH_UNROLL
    for (std::uint64_t k = 0; k < kPacksInFlight; ++k) {
      const Pack<Word> expected =
          pack_at(formula, flip, start + (i + k * kThreadsPerBlock) * kPackBytes);
      for (unsigned w = 0; w < expected.kCount; ++w) {
        wrong |= tolerance.excess(actual[k].items[w], expected.items[w]);
      }
    }
  }

  Mismatch found;
  const std::uint32_t per_pack = std::uint32_t{kPackBytes} / size;
  for (i = wrong == 0 ? i : begin; i < end; i += kThreadsPerBlock) {
    check_elements(region, formula, cut.head + i * per_pack, per_pack, found);
  }
  if (block == 0 && threadIdx.x < cut.loose) {
    check_elements(region, formula, cut.loose_element(threadIdx.x), 1, found);
  }
  return found;
}

template <typename T, Op kStep>
__device__ void reduce_block(const ReduceStep& step) {
  auto* const out = reinterpret_cast<T*>(step.out);
  const auto* const a = reinterpret_cast<const T*>(step.a);
  const auto* const b = reinterpret_cast<const T*>(step.b);
  const auto address = [](const void* data) { return reinterpret_cast<std::uintptr_t>(data); };
  const bool aligned = (address(out) | address(a) | address(b)) % kPackBytes == 0;
  const std::uint64_t begin = blockIdx.x * (kBlockBytes / sizeof(T));
  const std::uint64_t block_end = begin + kBlockBytes / sizeof(T);
  const std::uint64_t end = block_end < step.count ? block_end : step.count;
  const std::uint64_t packed_end = aligned ? end - end % Pack<T>::kCount : begin;

  for (std::uint64_t i = begin + std::uint64_t{threadIdx.x} * Pack<T>::kCount; i < packed_end;
       i += std::uint64_t{kThreadsPerBlock} * Pack<T>::kCount) {
    Pack<T> left = *reinterpret_cast<const Pack<T>*>(a + i);
    const Pack<T> right = *reinterpret_cast<const Pack<T>*>(b + i);
    COLLBENCH_UNROLL
    for (unsigned k = 0; k < Pack<T>::kCount; ++k) {
      left.items[k] = combine<kStep>(left.items[k], right.items[k]);
    }
    *reinterpret_cast<Pack<T>*>(out + i) = left;
  }
  for (std::uint64_t i = packed_end + threadIdx.x; i < end; i += kThreadsPerBlock) {
    out[i] = combine<kStep>(a[i], b[i]);
  }
}

__global__ void fill(Sweep sweep) {
  const Job& job = sweep.jobs[job_of_block(sweep)];
  with_formula(job.region.pattern.formula, [&](const auto& formula) {
    fill_block(job.region, formula, blockIdx.x - job.first_block);
  });
}

__global__ void check(Sweep sweep) {
  const std::uint32_t number = job_of_block(sweep);
  const Job& job = sweep.jobs[number];
  const Mismatch found = with_formula(job.region.pattern.formula, [&](const auto& formula) {
    return check_block(job.region, formula, blockIdx.x - job.first_block);
  });
  if (found.wrong == 0) return;
  Mismatch& total = sweep.mismatches[number];
  atomicAdd(reinterpret_cast<unsigned long long*>(&total.wrong), found.wrong);
  atomicMin(reinterpret_cast<unsigned long long*>(&total.first), found.first);
  atomicMax(reinterpret_cast<unsigned long long*>(&total.last), found.last);
}

__global__ void reduce(ReduceStep step) {
  with_type(step.dtype, [&](auto zero) {
    with_step(step.op, [&](auto op) { reduce_block<decltype(zero), decltype(op)::value>(step); });
  });
}

}  // namespace

const void* fill_kernel() { return reinterpret_cast<const void*>(&fill); }
const void* check_kernel() { return reinterpret_cast<const void*>(&check); }
const void* reduce_kernel() { return reinterpret_cast<const void*>(&reduce); }

}  // namespace collbench::cuda
