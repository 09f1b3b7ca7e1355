#include "transports/control/wire.h"

#include <gtest/gtest.h>

#include "verify/check/findings.h"

namespace collbench {
namespace {

TEST(Wire, OptionalsKeepWhatTheyHold) {
  EXPECT_EQ(unpack<std::optional<double>>(pack(std::optional(0.25))), 0.25);
  EXPECT_EQ(unpack<std::optional<double>>(pack(std::optional<double>())), std::nullopt);
  EXPECT_EQ(unpack<Rounding>(pack(Rounding{1, 2, false})).repeatable, std::optional(false));
}

TEST(Wire, AFlagThatIsNeitherZeroNorOneIsRefused) {
  const std::string padding(32, '\0');
  EXPECT_THROW(unpack<bool>("\2"), std::runtime_error);
  EXPECT_THROW(unpack<std::optional<double>>("\2" + padding), std::runtime_error);
  EXPECT_THROW(unpack<std::optional<std::string>>("\377" + padding), std::runtime_error);
  std::string rounding = pack(Rounding{1, 2, true});
  rounding.back() = 2;
  EXPECT_THROW(unpack<Rounding>(rounding), std::runtime_error);
}

TEST(Wire, ACountBeyondTheMessageIsRefusedBeforeItIsAllocated) {
  EXPECT_THROW(unpack<std::vector<int>>(pack(std::uint64_t{1} << 60)), std::runtime_error);
}

}  // namespace
}  // namespace collbench
