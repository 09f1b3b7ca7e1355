// Process 0's CPU time on the control channel, for growing numbers of connections on loopback.

#include <fmt/format.h>

#include <ctime>
#include <thread>

#include "transports/control/listener.h"

namespace collbench {
namespace {

double cpu_ms() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

void measure(int peers) {
  constexpr int kRollCalls = 20;
  constexpr std::size_t kLongest = 100;
  constexpr std::chrono::minutes kTimeout{1};
  Listener listener({kLoopback}, "token", peers + 1);
  const std::vector<Endpoint> endpoints = {{kLoopback, listener.port()}};
  const std::jthread others([&] {
    Channel ends(kLongest);
    for (int process = 1; process <= peers; ++process)
      ends.adopt(process,
                 request_link(endpoints, {"token", process, peers + 1}, kTimeout).link.value());
    for (int answers = 0; answers < kRollCalls * peers;) {
      for (const auto& [link, question] : ends.wait(kTimeout)) {
        ends.send(link, question.value());
        ++answers;
      }
    }
  });
  const double start = cpu_ms();
  Channel channel(kLongest);
  PeerLinks links = listener.admit(JoinRequest::Use::kControl, kTimeout);
  for (int process = 1; process <= peers; ++process)
    channel.adopt(process, std::move(links[process].value()));
  const double admitted = cpu_ms();
  for (int call = 0; call < kRollCalls; ++call) {
    for (int process = 1; process <= peers; ++process) channel.send(process, "where are you?");
    for (int answers = 0; answers < peers;) {
      for (const Channel::Event& event : channel.wait(kTimeout)) answers += event.message ? 1 : 0;
    }
  }
  fmt::print("{:>6} connections: admitting {:.2f} ms, a roll call {:.2f} ms\n", peers,
             admitted - start, (cpu_ms() - admitted) / kRollCalls);
}

}  // namespace
}  // namespace collbench

int main() {
  for (const int peers : {100, 1000, 4000}) collbench::measure(peers);
}
