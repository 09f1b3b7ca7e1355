#include "kernels/host/reduce.h"

#include "kernels/elements/arithmetic.h"

namespace collbench {
namespace {

template <typename T, Op kStep>
struct Combine {
  COLLBENCH_INLINE static void run(std::byte* out, const std::byte* a, const std::byte* b,
                                   std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t at = i * sizeof(T);
      store(out + at, combine<kStep>(load<T>(a + at), load<T>(b + at)));
    }
  }
};

template <typename T>
struct Divide {
  COLLBENCH_INLINE static void run(std::byte* data, std::size_t count, int members) {
    for (std::size_t i = 0; i < count; ++i)
      store(data + i * sizeof(T), divided(load<T>(data + i * sizeof(T)), members));
  }
};

}  // namespace

void host_reduce(const ReduceStep& step, Isa isa) {
  with_type(step.dtype, [&]<typename T>(T) {
    with_step(step.op, [&](auto op) {
      constexpr Op kStep = decltype(op)::value;
      run_on<Combine<CombinedAs<T, kStep>, kStep>>(isa, step.out, step.a, step.b, step.count);
    });
  });
}

void host_divide(DataType dtype, std::byte* data, std::size_t count, int members, Isa isa) {
  with_type(dtype, [&]<typename T>(T) { run_on<Divide<T>>(isa, data, count, members); });
}

}  // namespace collbench
