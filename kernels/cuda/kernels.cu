// The tests also compile this file for the host and run its threads one after another, so the
// kernels use no shared memory or barriers, and only add_to has a shuffle.
//
// Only what runs for every pack is compiled for each formula. The rest chooses the formula at run
// time, as each inlined copy costs seconds of the build.

#include "kernels/cuda/kernels.h"

#include "kernels/elements/arithmetic.h"

namespace collbench::cuda {
namespace {

template <typename T>
struct alignas(kPackBytes) Pack {
  static constexpr unsigned kCount = kPackBytes / sizeof(T);
  T items[kCount];
};

/// The part of a region that lies in one block of its pattern: a head, packs at aligned addresses,
/// and a tail.
struct Piece {
  std::uint32_t size;   ///< Of an element.
  std::uint64_t block;  ///< In the pattern.
  std::uint64_t begin;  ///< Its first element, from the region's start.
  std::uint32_t head;
  std::uint32_t packs;
  std::uint32_t packed;  ///< Elements in the packs.
  std::uint32_t loose;   ///< Elements in the head and the tail together.
  std::byte* pack_data;
  std::uint64_t pack_start;  ///< The first pack's byte in the pattern.

  __device__ Piece(const Region& region, std::uint64_t number)
      : size(region.pattern.element_bytes) {
    const std::uint64_t start = region.first * size;
    block = start / Echo::kBlockBytes + number;
    const std::uint64_t from = number == 0 ? 0 : block * Echo::kBlockBytes - start;
    const std::uint64_t block_end = (block + 1) * Echo::kBlockBytes - start;
    const std::uint64_t region_end = region.count * size;
    const auto bytes =
        static_cast<std::uint32_t>((block_end < region_end ? block_end : region_end) - from);
    const auto gap = static_cast<std::uint32_t>(
        (0 - reinterpret_cast<std::uintptr_t>(region.data + from)) % kPackBytes);
    const std::uint32_t head_bytes = gap < bytes ? gap : bytes;
    // Sizes are powers of two, and a 64-bit division is a subroutine.
    const int shift = size / 2 - size / 8;
    begin = from >> shift;
    head = head_bytes >> shift;
    packs = (bytes - head_bytes) / kPackBytes;
    packed = packs * kPackBytes >> shift;
    loose = (bytes >> shift) - packed;
    pack_data = region.data + from + head_bytes;
    pack_start = start + from + head_bytes;
  }

  /// Its packs are a whole block's copies of one period, so each need only be worked out once.
  __device__ bool is_echo() const { return block > 0 && packs == Echo::kBlockBytes / kPackBytes; }

  __device__ std::uint64_t loose_element(std::uint32_t number) const {
    return begin + (number < head ? number : number + packed);
  }
};

__device__ std::uint32_t job_of_block(const TaskList& sweep) {
  std::uint32_t low = 0;
  for (std::uint32_t high = sweep.count; high - low > 1;) {
    const std::uint32_t middle = (low + high) / 2;
    (sweep.jobs[middle].first_block <= blockIdx.x ? low : high) = middle;
  }
  return low;
}

/// Every thread of a warp calls this together, and the warp makes one atomic addition.
__device__ void add_to(std::uint64_t& total, std::uint64_t term) {
#ifdef __CUDA_ARCH__
  COLLBENCH_UNROLL
  for (int lanes = 16; lanes > 0; lanes /= 2) term += __shfl_down_sync(~0U, term, lanes);
  if (threadIdx.x % 32 != 0) return;
#endif
  if (term != 0) atomicAdd(reinterpret_cast<unsigned long long*>(&total), term);
}

/// A pattern whose formula is known, held in registers.
template <typename Concrete>
struct PackSource {
  using Word = typename Concrete::Word;
  static constexpr unsigned kWords = Pack<Word>::kCount;

  Concrete formula;
  Word flip;
  Echo echo;

  __device__ PackSource(const Concrete& concrete, const Pattern& pattern)
      : formula(concrete), flip(static_cast<Word>(pattern.flip)), echo(pattern.echo) {}

  /// From a byte of the formula's own stream.
  __device__ Word word(std::uint64_t byte) const {
    return formula(WordIndex<Word>::of(byte / sizeof(Word))) ^ flip;
  }

  /// The 16 bytes of the pattern from `byte` on. For narrow types they may start inside a word.
  __device__ Pack<Word> pack_at(std::uint64_t byte) const {
    Pack<Word> pack;
    COLLBENCH_UNROLL
    for (unsigned i = 0; i < kWords; ++i)
      pack.items[i] = word(echo.source(byte + i * sizeof(Word)));
    if constexpr (sizeof(Word) == 4) {
      if (const unsigned shift = 8 * (byte % 4); shift != 0) {
        const Word last = word(echo.source(byte + kPackBytes));
        for (unsigned i = 0; i < kWords; ++i) {
          const Word next = i + 1 < kWords ? pack.items[i + 1] : last;
          pack.items[i] = (pack.items[i] >> shift) | (next << (32 - shift));
        }
      }
    }
    return pack;
  }
};

constexpr std::uint32_t kStride = kThreadsPerBlock * kPackBytes;

/// The pack at this byte of a block's period, which one thread stores or checks in every copy.
__device__ Pack<std::uint32_t> period_pack(const Pattern& pattern, std::uint64_t block,
                                           std::uint32_t byte) {
  return with_formula(pattern.formula, [&](const auto& formula) {
    const PackSource source(formula, pattern);
    Pack<typename decltype(source)::Word> pack;
    COLLBENCH_UNROLL
    for (unsigned i = 0; i < source.kWords; ++i)
      pack.items[i] = source.word(Echo::period_of(block) + byte + i * sizeof pack.items[i]);
    return same_bits<Pack<std::uint32_t>>(pack);
  });
}

__device__ void fill_packs(const Pattern& pattern, const Piece& piece) {
  const std::uint32_t own = threadIdx.x * kPackBytes;
  if (piece.is_echo()) {
    const Echo echo = pattern.echo;
    COLLBENCH_KEEP_ROLLED
    for (std::uint32_t byte = own; byte < Echo::kPeriodBytes; byte += kStride) {
      auto pack = period_pack(pattern, piece.block, byte);
      COLLBENCH_UNROLL
      for (std::uint32_t copy = 0; copy < Echo::kCopies; ++copy)
        *reinterpret_cast<decltype(pack)*>(piece.pack_data + echo.place(copy, byte)) = pack;
    }
    return;
  }
  with_formula(pattern.formula, [&](const auto& formula) {
    const PackSource source(formula, pattern);
    COLLBENCH_KEEP_ROLLED
    for (std::uint32_t byte = own; byte < piece.packs * kPackBytes; byte += kStride) {
      auto pack = source.pack_at(piece.pack_start + byte);
      *reinterpret_cast<decltype(pack)*>(piece.pack_data + byte) = pack;
    }
  });
}

__device__ std::uint64_t load_element(const Region& region, std::uint64_t index) {
  const std::uint32_t size = region.pattern.element_bytes;
  std::uint64_t bits = 0;
  COLLBENCH_KEEP_ROLLED
  for (std::uint32_t byte = 0; byte < size; ++byte)
    bits |= static_cast<std::uint64_t>(region.data[index * size + byte]) << (8 * byte);
  return bits;
}

template <typename Word>
__device__ Word excess(Tolerance tolerance, const std::byte* data, const Pack<Word>& expected) {
  const Pack<Word> actual = *reinterpret_cast<const Pack<Word>*>(data);
  Word total = 0;
  for (unsigned i = 0; i < Pack<Word>::kCount; ++i)
    total |= tolerance.excess(actual.items[i], expected.items[i]);
  return total;
}

template <typename Word>
__device__ bool copies_have_excess(const Pattern& pattern, const std::byte* block,
                                   std::uint32_t byte, const Pack<Word>& expected,
                                   std::uint32_t& packs) {
  Word wrong = 0;
  // No branch comes between the loads, so that they are in flight together.
  COLLBENCH_UNROLL
  for (std::uint32_t copy = 0; copy < Echo::kCopies; ++copy, ++packs)
    wrong |= excess(pattern.tolerance, block + pattern.echo.place(copy, byte), expected);
  return wrong != 0;
}

/// Whether any of this thread's packs may hold a wrong element. Counts them in `packs`.
__device__ bool packs_have_excess(const Pattern& pattern, const Piece& piece,
                                  std::uint32_t& packs) {
  const std::uint32_t own = threadIdx.x * kPackBytes;
  if (piece.is_echo()) {
    bool wrong = false;
    COLLBENCH_KEEP_ROLLED
    for (std::uint32_t byte = own; byte < Echo::kPeriodBytes; byte += kStride) {
      const auto pack = period_pack(pattern, piece.block, byte);
      wrong |= piece.size == 8 ? copies_have_excess(pattern, piece.pack_data, byte,
                                                    same_bits<Pack<std::uint64_t>>(pack), packs)
                               : copies_have_excess(pattern, piece.pack_data, byte, pack, packs);
    }
    return wrong;
  }
  const Tolerance tolerance = pattern.tolerance;
  return with_formula(pattern.formula, [&](const auto& formula) {
    const PackSource source(formula, pattern);
    typename decltype(source)::Word wrong = 0;
    COLLBENCH_KEEP_ROLLED
    for (std::uint32_t byte = own; byte < piece.packs * kPackBytes; byte += kStride, ++packs)
      wrong |= excess(tolerance, piece.pack_data + byte, source.pack_at(piece.pack_start + byte));
    return wrong != 0;
  });
}

/// The byte at which the pack begins that a thread takes in its turn of that number.
__device__ std::uint32_t pack_in_turn(const Piece& piece, Echo echo, std::uint32_t turn) {
  const std::uint32_t own = threadIdx.x * kPackBytes;
  return piece.is_echo() ? echo.place(turn % Echo::kCopies, own + turn / Echo::kCopies * kStride)
                         : own + turn * kStride;
}

__device__ Mismatch check_piece(const Region& region, const Piece& piece) {
  const Pattern& pattern = region.pattern;
  std::uint32_t packs = 0;
  const bool is_suspect = packs_have_excess(pattern, piece, packs);
  const std::uint32_t in_pack = kPackBytes / piece.size;
  const std::uint32_t in_packs = packs * in_pack;
  const std::uint32_t elements = in_packs + (threadIdx.x < piece.loose ? 1 : 0);
  Mismatch found{.examined = elements};
  // One loop takes the elements of suspect packs and then the loose one.
  COLLBENCH_KEEP_ROLLED
  for (std::uint32_t i = is_suspect ? 0 : in_packs; i < elements; ++i) {
    const std::uint64_t index =
        i == in_packs ? piece.loose_element(threadIdx.x)
                      : piece.begin + piece.head + i % in_pack +
                            pack_in_turn(piece, pattern.echo, i / in_pack) / piece.size;
    if (pattern.accepts(load_element(region, index), pattern.inlined_element(region.first + index)))
      continue;
    ++found.wrong;
    found.first = index < found.first ? index : found.first;
    found.last = index > found.last ? index : found.last;
  }
  return found;
}

/// Every input is read before any output is written.
template <typename T, Op kStep>
__device__ void mix_pack(const Mix& mix, std::uint64_t byte) {
  Pack<T> total = *reinterpret_cast<const Pack<T>*>(mix.inputs[0] + byte);
  for (unsigned i = 1; i < mix.input_count; ++i) {
    const Pack<T> next = *reinterpret_cast<const Pack<T>*>(mix.inputs[i] + byte);
    COLLBENCH_UNROLL
    for (unsigned k = 0; k < Pack<T>::kCount; ++k)
      total.items[k] = combine<kStep>(total.items[k], next.items[k]);
  }
  if (kStep == Op::kSum && mix.divisor != 1) {
    COLLBENCH_UNROLL
    for (T& item : total.items) item = divided(item, mix.divisor);
  }
  // Stores do not wait for each other, so unrolling would gain nothing.
  COLLBENCH_KEEP_ROLLED
  for (unsigned i = 0; i < mix.output_count; ++i)
    *reinterpret_cast<Pack<T>*>(mix.outputs[i] + byte) = total;
}

/// The same for one element.
template <typename T, Op kStep>
__device__ void mix_element(const Mix& mix, std::uint64_t index) {
  T total = reinterpret_cast<const T*>(mix.inputs[0])[index];
  COLLBENCH_KEEP_ROLLED
  for (unsigned i = 1; i < mix.input_count; ++i)
    total = combine<kStep>(total, reinterpret_cast<const T*>(mix.inputs[i])[index]);
  if (kStep == Op::kSum && mix.divisor != 1) total = divided(total, mix.divisor);
  COLLBENCH_KEEP_ROLLED
  for (unsigned i = 0; i < mix.output_count; ++i)
    reinterpret_cast<T*>(mix.outputs[i])[index] = total;
}

__global__ void fill(TaskList sweep) {
  const RegionTask& job = sweep.jobs[job_of_block(sweep)];
  const Piece piece(job.region, blockIdx.x - job.first_block);
  const Region& region = job.region;
  if (threadIdx.x < piece.loose) {
    const std::uint64_t index = piece.loose_element(threadIdx.x);
    const std::uint64_t element = region.pattern.inlined_element(region.first + index);
    COLLBENCH_KEEP_ROLLED
    for (std::uint32_t byte = 0; byte < piece.size; ++byte)
      region.data[index * piece.size + byte] = static_cast<std::byte>(element >> (8 * byte));
  }
  fill_packs(region.pattern, piece);
}

__global__ void check(TaskList sweep) {
  const std::uint32_t number = job_of_block(sweep);
  const RegionTask& job = sweep.jobs[number];
  const Piece piece(job.region, blockIdx.x - job.first_block);
  const Mismatch found = check_piece(job.region, piece);
  Mismatch& total = static_cast<Mismatch*>(sweep.results)[number];
  add_to(total.examined, found.examined);
  if (found.wrong == 0) return;
  atomicAdd(reinterpret_cast<unsigned long long*>(&total.wrong), found.wrong);
  atomicMin(reinterpret_cast<unsigned long long*>(&total.first), found.first);
  atomicMax(reinterpret_cast<unsigned long long*>(&total.last), found.last);
}

// A sum of hashes, so that the order of the threads does not matter.
__global__ void digest(TaskList sweep) {
  const std::uint32_t number = job_of_block(sweep);
  const RegionTask& job = sweep.jobs[number];
  const Piece piece(job.region, blockIdx.x - job.first_block);
  std::uint64_t hash = 0;
  for (std::uint32_t byte = threadIdx.x * kPackBytes; byte < piece.packs * kPackBytes;
       byte += kStride) {
    const auto pack = *reinterpret_cast<const Pack<std::uint64_t>*>(piece.pack_data + byte);
    hash += derive(derive(pack.items[0], piece.pack_start + byte), pack.items[1]);
  }
  if (threadIdx.x < piece.loose) {
    const std::uint64_t index = piece.loose_element(threadIdx.x);
    hash += derive(load_element(job.region, index), index);
  }
  add_to(static_cast<std::uint64_t*>(sweep.results)[number], hash);
}

// Without __grid_constant__, indexing the arrays would copy them to each thread's local memory.
template <typename T, Op kStep>
__global__ void reduce(const __grid_constant__ Mix mix) {
  std::uintptr_t addresses = 0;
  for (unsigned i = 0; i < Mix::kMostBuffers; ++i)
    addresses |= reinterpret_cast<std::uintptr_t>(mix.inputs[i]) |
                 reinterpret_cast<std::uintptr_t>(mix.outputs[i]);
  const bool aligned = addresses % kPackBytes == 0;
  const std::uint64_t begin = blockIdx.x * (kReduceBlockBytes / sizeof(T));
  const std::uint64_t block_end = begin + kReduceBlockBytes / sizeof(T);
  const std::uint64_t end = block_end < mix.count ? block_end : mix.count;
  const std::uint64_t packed_end = aligned ? end - end % Pack<T>::kCount : begin;
  COLLBENCH_KEEP_ROLLED
  for (std::uint64_t i = begin + std::uint64_t{threadIdx.x} * Pack<T>::kCount; i < packed_end;
       i += std::uint64_t{kThreadsPerBlock} * Pack<T>::kCount) {
    mix_pack<T, kStep>(mix, i * sizeof(T));
  }
  COLLBENCH_KEEP_ROLLED
  for (std::uint64_t i = packed_end + threadIdx.x; i < end; i += kThreadsPerBlock)
    mix_element<T, kStep>(mix, i);
}

}  // namespace

const void* fill_kernel() { return reinterpret_cast<const void*>(&fill); }
const void* check_kernel() { return reinterpret_cast<const void*>(&check); }
const void* digest_kernel() { return reinterpret_cast<const void*>(&digest); }

// One kernel that held them all would take several times as long to compile.
const void* reduce_kernel(DataType dtype, Op op) {
  return with_type(dtype, [&]<typename T>(T) {
    return with_step(op, [](auto step) {
      constexpr Op kStep = decltype(step)::value;
      // A sum may end in a division, which depends on the sign.
      using Element = std::conditional_t<kStep == Op::kSum, T, CombinedAs<T, kStep>>;
      return reinterpret_cast<const void*>(&reduce<Element, kStep>);
    });
  });
}

}  // namespace collbench::cuda
