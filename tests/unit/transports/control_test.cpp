#include "transports/control/control.h"

#include <gmock/gmock.h>

#include "transports/control/checksum.h"

namespace collbench {
namespace {

using testing::ElementsAre;

TEST(Checksum, AnyFlippedBitIsSeenAndASpareCopyMendsIt) {
  for (const int copies : {1, 3}) {
    const std::string frame = with_checksum("a verdict", copies);
    EXPECT_FALSE(verify_checksum(frame, copies).is_damaged);
    EXPECT_FALSE(verify_checksum(frame.substr(1), copies).message);
    for (std::size_t bit = 0; bit < 8 * frame.size(); ++bit) {
      std::string damaged = frame;
      damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << (bit % 8)));
      const CheckedMessage checked = verify_checksum(damaged, copies);
      EXPECT_TRUE(checked.is_damaged);
      EXPECT_EQ(checked.message.value_or("none"), copies == 1 ? "none" : "a verdict");
    }
  }
}

/// Member 0 of three. Each other sends back the last broadcast, and member 2 may spoil it.
class EchoControl final : public StarControl {
 public:
  bool spoils = false;

  int index() const override { return 0; }
  int size() const override { return 3; }

 private:
  void send_to(int /*member*/, const std::string& message) override { last_ = message; }
  std::string receive_from(int member) override {
    return spoils && member == 2 ? "X" + last_.substr(1) : last_;
  }

  std::string last_;
};

auto blames(int sender) {
  return testing::Throws<DamagedMessage>(
      testing::Property(&DamagedMessage::senders, ElementsAre(sender)));
}

TEST(Control, ADamagedMessageIsNeverDeliveredAndNamesItsSender) {
  EchoControl control;
  control.stop_repairing();
  control.broadcast("b");
  EXPECT_THAT(control.gather("a"), ElementsAre("a", "b", "b"));
  control.spoils = true;
  EXPECT_THAT([&] { control.gather("a"); }, blames(2));
}

TEST(Control, DamageAtTheStartIsRepairedAndReportedLater) {
  EchoControl control;
  control.spoils = true;
  control.broadcast("b");
  EXPECT_THAT(control.gather("a"), ElementsAre("a", "b", "b"));
  EXPECT_THAT([&] { control.stop_repairing(); }, blames(2));
}

}  // namespace
}  // namespace collbench
