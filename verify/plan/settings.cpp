#include "verify/plan/settings.h"

#include <array>

#include "base/names.h"

namespace collbench {
namespace {

constexpr auto kSpellings = std::to_array<Spelling>({{"pipelined"}, {"isolated"}});

constexpr auto kCombinings =
    std::to_array<Spelling>({{"slowest", "max"}, {"mean", "avg"}, {"fastest", "min"}, {"first"}});

}  // namespace

std::string_view name_of(Combining combining) { return name_in(kCombinings, combining); }
Combining parse_combining(std::string_view word) {
  return parse_name<Combining>(kCombinings, word, "--combine");
}

std::string_view name_of(Timing timing) { return name_in(kSpellings, timing); }

Timing parse_timing(std::string_view word) {
  return parse_name<Timing>(kSpellings, word, "--timing");
}

}  // namespace collbench
