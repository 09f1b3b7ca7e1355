#include "kernels/host/render.h"

#include "kernels/elements/arithmetic.h"

namespace collbench {
namespace {

/// A period never straddles a change in the high half of a word's index.
struct WriteWords {
  template <typename Concrete, typename Word>
  COLLBENCH_INLINE static void run(Concrete formula, Word flip, WordIndex<Word> at, std::byte* data,
                                   std::size_t words) {
    for (std::size_t i = 0; i < words; ++i, ++at.low)
      store<Word>(data + i * sizeof(Word), formula(at) ^ flip);
  }
};

}  // namespace

void render(const Pattern& pattern, std::uint64_t begin, std::span<std::byte> bytes, Isa isa) {
  with_formula(pattern.formula, [&]<typename Concrete>(const Concrete& formula) {
    using Word = typename Concrete::Word;
    run_on<WriteWords>(isa, formula, static_cast<Word>(pattern.flip),
                       WordIndex<Word>::of(begin / sizeof(Word)), bytes.data(),
                       bytes.size() / sizeof(Word));
  });
}

}  // namespace collbench
