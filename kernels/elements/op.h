#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace collbench {

enum class Op : std::uint8_t { kSum, kProd, kMin, kMax, kAvg };

std::string_view name_of(Op op);
Op parse_op(std::string_view word);
std::vector<Op> all_ops();

}  // namespace collbench
