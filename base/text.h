#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace collbench {

using Words = std::vector<std::string>;

std::string_view trim(std::string_view text);

/// The trimmed pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The pieces between runs of spaces and tabs.
std::vector<std::string_view> words_of(std::string_view text);

/// The user's text in quotes for a message, cut short if it is long.
std::string quote(std::string_view text);

/// A decimal number from `least` to `most`. Otherwise throws a UsageError about `what`.
std::uint64_t parse_whole(std::string_view text, std::string_view what, std::uint64_t least,
                          std::uint64_t most);

/// The text as one word for a shell.
std::string shell_word(std::string_view text);

/// "0-3,8" for sorted numbers.
std::string ranges_text(std::span<const int> numbers);

/// "rank 3", "ranks 0-3,8" for sorted numbers. A long list is cut short.
std::string numbered(std::string_view noun, std::span<const int> numbers);

/// A long list stands in an id as its length and a hash. Stored reports depend on that hash.
std::string shortened(const std::string& list, std::size_t items);

/// "n1, n2 and 7 more".
std::string listed(std::span<const std::string> names);

/// "2.5 s".
std::string readable_time(Duration time);

/// "1 rank", "2 ranks".
std::string counted(std::uint64_t count, std::string_view noun);

/// "4K" or "64M" where that is exact, as --sizes takes it.
std::string size_text(std::uint64_t bytes);

/// "1.5 GiB".
std::string readable_bytes(std::uint64_t bytes);

}  // namespace collbench
