#include "base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "base/errors.h"
#include "base/hash.h"

namespace collbench {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size())))
    words.push_back(text.substr(0, text.find_first_of(" \t")));
  return words;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  return fmt::format("'{}{}'", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

std::uint64_t parse_whole(std::string_view text, std::string_view what, std::uint64_t least,
                          std::uint64_t most) {
  text = trim(text);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < least || value > most) {
    throw UsageError("{} must be a whole number from {} to {}, not {}", what, least, most,
                     quote(text));
  }
  return value;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=:,./").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string ranges_text(std::span<const int> numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", numbers[first]);
    if (last > first) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

std::string numbered(std::string_view noun, std::span<const int> numbers) {
  constexpr std::size_t kLongest = 60;
  std::string list = ranges_text(numbers);
  if (list.size() > kLongest)
    list = fmt::format("{},... ({} in all)", list.substr(0, list.rfind(',', kLongest)),
                       numbers.size());
  return fmt::format("{}{} {}", noun,
                     numbers.size() == 1   ? ""
                     : noun.ends_with('s') ? "es"
                                           : "s",
                     list);
}

std::string shortened(const std::string& list, std::size_t items) {
  return list.size() <= 64 ? list : fmt::format("{}-{:016x}", items, derive(0, list));
}

std::string listed(std::span<const std::string> names) {
  const auto shown = names.first(std::min<std::size_t>(names.size(), 4));
  return fmt::format(
      "{}{}", fmt::join(shown, ", "),
      shown.size() == names.size() ? "" : fmt::format(" and {} more", names.size() - shown.size()));
}

std::string readable_time(Duration time) {
  return fmt::format("{:.4g} s", std::chrono::duration<double>(time).count());
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_text(std::uint64_t bytes) {
  std::size_t power = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && power < 4; ++power) bytes /= 1024;
  return fmt::format("{}{}", bytes, std::array{"", "K", "M", "G", "T"}.at(power));
}

std::string readable_bytes(std::uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, kUnits.at(unit));
}

}  // namespace collbench
