#pragma once

#include <cstdint>
#include <string_view>

namespace collbench {

/// What the inputs hold.
enum class Data : std::uint8_t { kOrdinal, kRank, kOnes, kRandom, kEqual, kOverflow };

std::string_view name_of(Data data);
Data parse_data(std::string_view word);

}  // namespace collbench
