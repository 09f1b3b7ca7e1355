#pragma once

#include <cstdint>
#include <string_view>

namespace collbench {

/// The fraction of the golden ratio, as a fraction of a word. Its multiples spread evenly.
template <typename Word>
constexpr Word kGolden = static_cast<Word>(0x9E3779B97F4A7C15ULL >> (64 - 8 * sizeof(Word))) | 1U;

/// A new key from a key and a number, for making unrelated streams of values.
constexpr std::uint64_t derive(std::uint64_t key, std::uint64_t salt) {
  std::uint64_t x = key + (salt + 1) * kGolden<std::uint64_t>;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31);
}

constexpr std::uint64_t derive(std::uint64_t key, std::string_view text) {
  for (const char letter : text) key = derive(key, static_cast<unsigned char>(letter));
  return key;
}

}  // namespace collbench
