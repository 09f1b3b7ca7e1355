#pragma once

#include <cstdint>

#include "base/names.h"

namespace collbench {

enum class Op : std::uint8_t { kSum, kProd, kMin, kMax, kAvg };

template <>
inline constexpr NameTable kNamesOf<Op> = {"operator",
                                           {{"sum", "add"},
                                            {"prod", "product mul multiply"},
                                            {"min", "minimum"},
                                            {"max", "maximum"},
                                            {"avg", "mean average"}}};

}  // namespace collbench
