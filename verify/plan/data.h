#pragma once

#include <cstdint>

#include "base/names.h"

namespace collbench {

/// What the inputs hold.
enum class Data : std::uint8_t { kOrdinal, kRank, kOnes, kRandom, kEqual, kOverflow };

template <>
inline constexpr NameTable kNamesOf<Data> = {
    "--data", {{"ordinal"}, {"rank"}, {"ones"}, {"random"}, {"equal"}, {"overflow"}}};

}  // namespace collbench
