#include "verify/plan/settings.h"

#include <array>

#include "kernels/base/names.h"

namespace collbench {
namespace {

constexpr auto kSpellings = std::to_array<Spelling>({{"pipelined"}, {"isolated"}});

}  // namespace

std::string_view name_of(Timing timing) { return name_in(kSpellings, timing); }

Timing parse_timing(std::string_view word) {
  return parse_name<Timing>(kSpellings, word, "--timing");
}

}  // namespace collbench
