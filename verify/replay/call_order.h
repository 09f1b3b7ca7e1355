#pragma once

// The order of a step's calls as text, such as "ag1 (ar1 rs1)*32 ar2".

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace collbench {

constexpr std::uint64_t kMostOrderedCalls = 50'000'000;

/// `order` indexes `names`. What repeats is written once.
std::string order_text(std::span<const std::uint32_t> order, const Words& names);

/// Adds the calls to the end of `order`. Throws UsageError.
void parse_order(std::string_view text, const std::map<std::string, std::uint32_t>& names,
                 std::vector<std::uint32_t>& order);

/// Makes what `order` holds from `start` on stand there so many times. Throws UsageError.
void repeat_tail(std::vector<std::uint32_t>& order, std::size_t start, std::uint64_t times);

}  // namespace collbench
