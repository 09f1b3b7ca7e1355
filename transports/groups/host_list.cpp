#include "transports/groups/host_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <iterator>

#include "base/errors.h"
#include "base/text.h"

namespace collbench {
namespace {

void require_list_fits(std::uint64_t names, std::string_view list) {
  if (names > kLongestHostList)
    throw UsageError("the list {} is over the limit of {} names", quote(list), kLongestHostList);
}

/// Of "08-10,3". The low bound's width is kept.
Words numbers_in(std::string_view ranges, std::string_view pattern) {
  constexpr std::size_t kMostDigits = 18;
  Words numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const auto is_number = [](std::string_view end) {
      return !end.empty() && end.size() <= kMostDigits &&
             end.find_first_not_of("0123456789") == std::string_view::npos;
    };
    if (ends.size() > 2 || !std::ranges::all_of(ends, is_number))
      throw UsageError("{} in {} is no number or range of numbers", quote(range), quote(pattern));
    const std::uint64_t low = std::stoull(std::string(ends.front()));
    const std::uint64_t high = std::stoull(std::string(ends.back()));
    if (high < low) throw UsageError("the range {} in {} runs backwards", range, quote(pattern));
    require_list_fits(numbers.size() + high - low + 1, pattern);
    for (std::uint64_t number = low; number <= high; ++number)
      numbers.push_back(fmt::format("{:0{}}", number, ends.front().size()));
  }
  return numbers;
}

Words expand_pattern(std::string_view pattern) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == ':';
  };
  Words names = {""};
  std::size_t length = 0;
  for (std::string_view rest = pattern; !rest.empty();) {
    const std::size_t open = std::min(rest.find('['), rest.size());
    const std::size_t close = std::min(rest.find(']'), rest.size());
    if (close < open || (open < close && close == rest.size()))
      throw UsageError("the brackets of {} do not match", quote(pattern));
    const std::string_view text = rest.substr(0, open);
    if (!std::ranges::all_of(text, is_allowed))
      throw UsageError("{} is no name or list of names, such as n[01-18]", quote(pattern));
    const Words numbers =
        open == close ? Words{""} : numbers_in(rest.substr(open + 1, close - open - 1), pattern);
    require_list_fits(names.size() * numbers.size(), pattern);
    length += text.size() + std::ranges::max(numbers, {}, &std::string::size).size();
    if (length > kLongestHostName)
      throw UsageError("the name {} has over {} characters", quote(pattern), kLongestHostName);
    Words longer;
    for (const std::string& name : names) {
      for (const std::string& number : numbers)
        longer.emplace_back(name).append(text).append(number);
    }
    names = std::move(longer);
    rest.remove_prefix(std::min(close + 1, rest.size()));
  }
  return names;
}

}  // namespace

std::vector<std::string_view> split_outside_brackets(std::string_view text,
                                                     std::string_view separators) {
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  bool in_brackets = false;
  bool in_quotes = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '[' || text[at] == ']') in_brackets = text[at] == '[';
    in_quotes ^= text[at] == '"';
    if (in_brackets || in_quotes || separators.find(text[at]) == std::string_view::npos) continue;
    pieces.push_back(trim(text.substr(start, at - start)));
    start = at + 1;
  }
  pieces.push_back(trim(text.substr(start)));
  return pieces;
}

std::vector<std::string> expand_host_list(std::string_view list) {
  Words names;
  for (const std::string_view pattern : split_outside_brackets(list, ", \t")) {
    if (pattern.empty()) continue;
    std::ranges::move(expand_pattern(pattern), std::back_inserter(names));
    require_list_fits(names.size(), list);
  }
  return names;
}

}  // namespace collbench
