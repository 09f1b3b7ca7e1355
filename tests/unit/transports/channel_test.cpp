#include "transports/control/channel.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <future>

#include "transports/control/listener.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

void link_channels(Channel& one, Channel& other) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  one.adopt(0, FileDescriptor(ends[0]));
  other.adopt(0, FileDescriptor(ends[1]));
}

TEST(Channel, AReleasedLinkKeepsItsNextMessage) {
  Channel sender(0);
  Channel first(8);
  link_channels(sender, first);
  for (const char* const message : {"", "two"}) sender.send(0, message);
  EXPECT_EQ(first.receive(10s), "");
  Channel second(8);
  second.adopt(0, first.release(0));
  EXPECT_EQ(second.receive(10s), "two");
}

TEST(Channel, AMessageThatIsTooLongClosesTheLink) {
  Channel sender(0);
  Channel receiver(2);
  link_channels(sender, receiver);
  sender.send(0, "long");
  EXPECT_FALSE(receiver.wait(0s).at(0).message);
  EXPECT_TRUE(receiver.links().empty());
}

TEST(Listener, AdmitsOnlyTheJobsTokenAndEachProcessOnceAtATime) {
  Listener listener({kLoopback}, "ours", 3);
  const std::vector<Endpoint> endpoints = {{kLoopback, listener.port()}};
  const auto join = [&](const char* token, int process) {
    return request_link(endpoints, {token, process, 3}, 10s);
  };
  auto admitted = std::async(std::launch::async,
                             [&] { return listener.admit(JoinRequest::Use::kControl, 10s); });
  EXPECT_THAT(join("theirs", 1).refusal, testing::HasSubstr("COLLBENCH_TOKEN"));
  JoinReply first = join("ours", 1);
  EXPECT_THAT(join("ours", 1).refusal, testing::HasSubstr("two processes"));
  first.link.reset();
  const JoinReply restarted = join("ours", 1);
  const JoinReply last = join("ours", 2);
  EXPECT_TRUE(last.link);
  EXPECT_EQ(fcntl(restarted.link.value().get(), F_GETFD), FD_CLOEXEC);
  EXPECT_EQ(fcntl(admitted.get()[1].value().get(), F_GETFD), FD_CLOEXEC);
}

}  // namespace
}  // namespace collbench
