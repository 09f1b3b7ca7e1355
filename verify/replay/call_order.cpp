#include "verify/replay/call_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/errors.h"

namespace collbench {
namespace {

using Symbols = std::vector<std::uint32_t>;

/// The periods that are tried at one place: the distances to the next uses of its symbol.
constexpr int kPeriodsTried = 8;

/// Gives a new symbol to each run of equal stretches.
class RepeatFolder {
 public:
  explicit RepeatFolder(Words names) : texts_(std::move(names)) {}

  Symbols fold(std::span<const std::uint32_t> symbols, std::size_t longest_period) {
    const std::size_t size = symbols.size();
    Symbols next_use(size);
    Symbols later(texts_.size(), size);
    for (std::size_t at = size; at-- > 0;) next_use[at] = std::exchange(later[symbols[at]], at);
    // By period, where the last comparison ended. No place before that need look again.
    std::unordered_map<std::size_t, std::size_t> ends;
    Symbols folded;
    for (std::size_t at = 0; at < size;) {
      std::size_t period = 1;
      std::size_t times = 1;
      std::size_t other = next_use[at];
      for (int tried = 0; tried < kPeriodsTried && times == 1 && 2 * other - at <= size; ++tried) {
        period = other - at;
        if (period > longest_period) break;
        std::size_t& end = ends[period];
        end = std::max(end, at);
        while (end + period < size && symbols[end] == symbols[end + period]) ++end;
        times = 1 + (end - at) / period;
        other = next_use[other];
      }
      folded.push_back(times == 1 ? symbols[at] : symbol_for(symbols.subspan(at, period), times));
      at += times == 1 ? 1 : period * times;
    }
    return folded;
  }

  std::string text_of(std::span<const std::uint32_t> symbols) const {
    std::string text;
    for (const std::uint32_t symbol : symbols)
      text.append(text.empty() ? "" : " ").append(texts_[symbol]);
    return text;
  }

 private:
  std::uint32_t symbol_for(std::span<const std::uint32_t> body, std::size_t times) {
    const std::string inner = text_of(body);
    std::string text = inner.find_first_of(" *") == std::string::npos
                           ? fmt::format("{}*{}", inner, times)
                           : fmt::format("({})*{}", inner, times);
    const auto [place, is_new] = symbols_.try_emplace(text, texts_.size());
    if (is_new) texts_.push_back(std::move(text));
    return place->second;
  }

  Words texts_;  ///< By symbol.
  std::unordered_map<std::string, std::uint32_t> symbols_;
};

}  // namespace

std::string order_text(std::span<const std::uint32_t> order, const Words& names) {
  // Only the names that it uses, so that a step costs no more than its length.
  std::unordered_map<std::uint32_t, std::uint32_t> numbers;
  Words used;
  Symbols symbols;
  symbols.reserve(order.size());
  for (const std::uint32_t call : order) {
    const auto [place, is_new] = numbers.try_emplace(call, used.size());
    if (is_new) used.push_back(names[call]);
    symbols.push_back(place->second);
  }
  RepeatFolder folder(std::move(used));
  // Short periods go first, so that layers are folded before the micro-batches that hold them.
  for (std::size_t period = 1; period < 64 * symbols.size(); period *= 4)
    symbols = folder.fold(symbols, period);
  return folder.text_of(symbols);
}

void repeat_tail(std::vector<std::uint32_t>& order, std::size_t start, std::uint64_t times) {
  const std::size_t length = order.size() - start;
  if (length > 0 && times > (kMostOrderedCalls - start) / length)
    throw UsageError("a workload has at most {} calls", kMostOrderedCalls);
  order.resize(start + length * times);
  for (std::size_t at = start + length; at < order.size(); ++at) order[at] = order[at - length];
}

void parse_order(std::string_view text, const std::map<std::string, std::uint32_t>& names,
                 std::vector<std::uint32_t>& order) {
  constexpr std::string_view kGaps = " ,\t\r\n";
  const auto take_word = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(kGaps), text.size()));
    const std::size_t end = std::max<std::size_t>(text.find_first_of(" ,\t\r\n()*"), 1);
    const std::string_view word = text.substr(0, end);
    text.remove_prefix(word.size());
    return word;
  };
  std::vector<std::size_t> open;
  std::size_t last_start = order.size();
  for (std::string_view word; !(word = take_word()).empty();) {
    if (word == "*") {
      if (last_start == order.size()) throw UsageError("a * must follow a call or a )");
      repeat_tail(order, last_start,
                  parse_whole(take_word(), "the number after a *", 1, kMostOrderedCalls));
    } else if (word == "(") {
      open.push_back(last_start = order.size());
    } else if (word == ")") {
      if (open.empty()) throw UsageError("a ) has no ( before it");
      last_start = open.back();
      open.pop_back();
    } else {
      const auto found = names.find(std::string(word));
      if (found == names.end()) throw UsageError("no [[call]] has the name {}", quote(word));
      last_start = order.size();
      order.push_back(found->second);
      repeat_tail(order, last_start, 1);
    }
  }
  if (!open.empty()) throw UsageError("a ( is never closed");
}

}  // namespace collbench
