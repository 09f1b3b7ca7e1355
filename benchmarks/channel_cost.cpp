// Process 0's CPU time on the control channel, for growing numbers of connections on loopback.

#include <fmt/format.h>

#include <ctime>
#include <thread>

#include "transports/control/channel.h"

namespace collbench {
namespace {

double cpu_ms() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

void measure(int peers) {
  constexpr int kRollCalls = 20;
  const Deadline deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  FileDescriptor listener = listen_at({kLoopback});
  const std::vector<Endpoint> endpoints = {{kLoopback, port_of(listener)}};
  Doorway doorway(std::move(listener), "token", peers + 1);
  const std::jthread others([&] {
    std::vector<Link> links;
    for (int process = 1; process <= peers; ++process)
      links.push_back(knock(endpoints, {"token", process, peers + 1}, deadline).link.value());
    for (int call = 0; call < kRollCalls; ++call) {
      for (Link& link : links) link.send(link.receive_by(deadline, 100).value());
    }
  });
  const double start = cpu_ms();
  Channel channel;
  channel.adopt(doorway.admit(Ticket::Purpose::kControl, std::chrono::minutes(1)));
  const double admitted = cpu_ms();
  for (int call = 0; call < kRollCalls; ++call) {
    for (int process = 1; process <= peers; ++process) channel.send(process, "where are you?");
    for (int answers = 0; answers < peers;) {
      for (const Channel::Event& event : channel.wait(deadline)) answers += event.message ? 1 : 0;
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
