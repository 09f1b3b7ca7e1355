#include "verify/replay/call_order.h"

#include <gtest/gtest.h>

#include <random>

namespace collbench {
namespace {

std::vector<std::uint32_t> order_in(std::string_view text) {
  std::vector<std::uint32_t> order;
  parse_order(text, {{"a", 0}, {"b", 1}, {"c", 2}}, order);
  return order;
}

TEST(CallOrder, RepeatsApplyToACallOrAGroup) {
  EXPECT_EQ(order_in("a*2, (b (c)*2)*2 a"),
            (std::vector<std::uint32_t>{0, 0, 1, 2, 2, 1, 2, 2, 0}));
}

TEST(CallOrder, NestedRepeatsAreWrittenOnce) {
  const std::string text = "(((a b)*40 c)*8 b*3)*100";
  EXPECT_EQ(order_text(order_in(text), {"a", "b", "c"}), text);
}

TEST(CallOrder, AnyOrderReadsBackAsItWas) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::uint32_t> order;
    for (std::uint64_t left = random() % 30; left > 0 && order.size() < 2000; --left) {
      order.push_back(random() % 3);
      const std::size_t start = random() % order.size();
      if (random() % 4 == 0) repeat_tail(order, start, 1 + random() % 4);
    }
    EXPECT_EQ(order_in(order_text(order, {"a", "b", "c"})), order);
  }
}

}  // namespace
}  // namespace collbench
