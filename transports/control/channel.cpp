#include "transports/control/channel.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <system_error>

namespace collbench {
namespace {

constexpr int kBell = -1;

}  // namespace

Channel::Channel()
    : poller_(epoll_create1(EPOLL_CLOEXEC)), bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  watch(bell_.get(), kBell);
}

void Channel::watch(int descriptor, int process) {
  epoll_event event{EPOLLIN, {.fd = process}};
  if (epoll_ctl(poller_.get(), EPOLL_CTL_ADD, descriptor, &event) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot watch the control channel");
}

void Channel::adopt(PeerLinks links) {
  links_ = std::move(links);
  for (int process = 0; process < std::ssize(links_); ++process) {
    if (has(process)) watch(links_[process]->descriptor(), process);
  }
}

std::vector<Channel::Event> Channel::wait(Deadline deadline) {
  std::array<epoll_event, 256> ready{};
  const int count =
      epoll_wait(poller_.get(), ready.data(), ready.size(), milliseconds_until(deadline));
  std::vector<Event> events;
  for (int i = 0; i < count; ++i) {
    const int process = ready[i].data.fd;
    if (eventfd_t rings = 0; process == kBell) {
      eventfd_read(bell_.get(), &rings);
    } else if (auto message = links_[process]->receive(kLongestMessage)) {
      events.push_back({process, std::move(message)});
    } else if (links_[process]->is_closed()) {
      // Closing alone would not do, as a library's forked helper may hold the socket too.
      epoll_ctl(poller_.get(), EPOLL_CTL_DEL, links_[process]->descriptor(), nullptr);
      links_[process].reset();
      events.push_back({process});
    }
  }
  return events;
}

void ring(int bell) { eventfd_write(bell, 1); }

}  // namespace collbench
