#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

// Both give a square table of counts, row by row, with at least one above 0. They throw UsageError.

/// Rows such as "1,2;3,4", or on lines of their own.
std::vector<std::uint64_t> parse_matrix(std::string_view rows);

/// A table as a spreadsheet saves it, or as `parse_matrix` takes it if no file has that name.
std::vector<std::uint64_t> read_matrix(const std::string& path);

}  // namespace collbench
