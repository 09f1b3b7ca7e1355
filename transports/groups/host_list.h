#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

constexpr std::size_t kLongestHostList = 65536;
constexpr std::size_t kLongestHostName = 255;

/// The names of one of Slurm's host lists, such as "n[08-10],r[1-2]n[1-2]-ib", in order. Blanks
/// separate names as commas do. Throws UsageError, and for too long a list before it is expanded.
std::vector<std::string> expand_host_list(std::string_view list);

/// The pieces between any of `separators` that is outside brackets and double quotes.
std::vector<std::string_view> split_outside_brackets(std::string_view text,
                                                     std::string_view separators);

}  // namespace collbench
