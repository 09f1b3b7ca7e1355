#include "transports/xla/launch_queue.h"

#include <climits>
#include <utility>

#include "transports/xla/stablehlo.h"

namespace collbench::xla {

Executable Replicas::compile(Client& client, std::span<const Call* const> calls) const {
  return client.compile(stablehlo_program(calls, groups), ranks);
}

int Replicas::next_launch_id() { return launches = launches % INT_MAX + 1; }

void LaunchQueue::start(Replicas& replicas, const LaunchRequest& request, bool overlapped) {
  if (is_staging_) return staged_.push_back(upload(replicas, request));
  const bool is_staged =
      started_ < staged_.size() && staged_[started_].first_output == request.buffers.front().output;
  PendingLaunch& launch =
      is_staged ? staged_[started_++] : unstaged_.emplace_back(upload(replicas, request));
  launch.execution = client_.execute(rank_, launch.executable, launch.handles, request.calls.size(),
                                     replicas.next_launch_id());
  if (!overlapped) wait();
}

void LaunchQueue::wait() {
  for (; awaited_ < started_; ++awaited_) client_.await(staged_[awaited_].execution.done);
  for (const PendingLaunch& launch : unstaged_) {
    client_.await(launch.execution.done);
    download(launch);
  }
  unstaged_.clear();
}

void LaunchQueue::stage(const std::function<void()>& starts) {
  is_staging_ = true;
  starts();
  is_staging_ = false;
}

bool LaunchQueue::unstage() {
  wait();
  for (const PendingLaunch& launch : std::span(staged_).first(started_)) download(launch);
  staged_.clear();
  started_ = awaited_ = 0;
  return std::exchange(has_copied_, false);
}

LaunchQueue::PendingLaunch LaunchQueue::upload(const Replicas& replicas,
                                               const LaunchRequest& request) const {
  PendingLaunch launch{request.buffers.front().output, replicas.compile(client_, request.calls)};
  for (std::size_t i = 0; i < request.calls.size(); ++i) {
    const Call& call = *request.calls[i];
    const auto add = [&](std::byte* data, Extent extent, bool may_share) -> Argument& {
      const std::size_t count = elements_in(call, extent);
      const bool shares = may_share && client_.can_share(data);
      launch.arguments.push_back({{data, count * size_of(call.dtype)},
                                  client_.to_device(rank_, data, call.dtype, count, shares),
                                  shares});
      launch.handles.push_back(launch.arguments.back().buffer.get());
      return launch.arguments.back();
    };
    if (!call.in_place) add(request.buffers[i].input, call.traits().input, true);
    // Every replica has a result, so all but a root get it in a copy that is thrown away.
    const bool is_discarded =
        call.traits().rooted == Rooted::kOutput && replicas.position != call.root;
    // A copy starts with what the output held, so that an element which is never written shows.
    Argument& output = add(request.buffers[i].output, call.traits().output, !is_discarded);
    output.result = static_cast<int>(i);
    output.is_discarded = is_discarded;
  }
  return launch;
}

void LaunchQueue::download(const PendingLaunch& launch) {
  for (const Argument& argument : launch.arguments) {
    if (argument.is_discarded) continue;
    // An input comes back too, for the check that it has not changed.
    PJRT_Buffer* const buffer = argument.result < 0
                                    ? argument.buffer.get()
                                    : launch.execution.results[argument.result].get();
    // XLA may decline to share memory or to take a donation, and does not say so.
    if (argument.is_shared && client_.address_of(buffer) == argument.host.data()) continue;
    client_.to_host(argument.host, buffer);
    has_copied_ = true;
  }
}

}  // namespace collbench::xla
