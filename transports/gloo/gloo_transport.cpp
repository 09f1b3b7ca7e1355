#include "transports/gloo/gloo_transport.h"

#include <fmt/format.h>
#include <gloo/config.h>

#include <stdexcept>
#include <utility>

#include "base/errors.h"
#include "transports/gloo/member_call.h"
#include "transports/gloo/network.h"
#include "transports/gloo/work_queue.h"

namespace collbench::gloo {
namespace {

/// As in PyTorch, calls take the interfaces in turn, and two for each may be running at once.
constexpr std::size_t kThreadsPerInterface = 2;

class GlooCommunicator final : public Communicator {
 public:
  /// Only the communicator of all ranks has the network, which is needed to split.
  explicit GlooCommunicator(Contexts contexts, std::unique_ptr<Network> network = nullptr)
      : network_(std::move(network)),
        contexts_(std::move(contexts)),
        scratch_(1 + kThreadsPerInterface * contexts_.size()) {}

  Support support(const Call& call) const override {
    if (call.collective == Collective::kAllGather && call.count == 0)
      return {"Gloo's all_gather of no elements divides by zero"};
    return {why_not_plain(call), own_work_in(call)};
  }

  std::unique_ptr<Operation> prepare(const Call& call) override {
    auto own = std::make_shared<const MemberCall>(call, contexts_.front()->rank);
    const std::size_t threads = call.overlapped ? scratch_.size() - 1 : 0;
    queue_.start_threads(threads);
    // No running call may have its scratch moved.
    wait();
    for (std::size_t i = call.overlapped ? 1 : 0; i <= threads; ++i) {
      if (scratch_[i].size() >= own->scratch_bytes()) continue;
      scratch_[i] = std::vector<std::byte>();
      scratch_[i].resize(own->scratch_bytes());
    }
    return std::make_unique<GlooOperation>(*this, std::move(own), call.overlapped);
  }

  void coalesce(const std::function<void()>& starts, bool overlapped) override {
    starts();
    if (!overlapped) wait();
  }

  void wait() override { queue_.wait(); }

  std::unique_ptr<Communicator> split(int group, int position) override {
    if (!network_) throw std::logic_error("only Gloo's communicator of all ranks can be split");
    Contexts part = network_->connect(group, position);
    return group < 0 ? nullptr : std::make_unique<GlooCommunicator>(std::move(part));
  }

 private:
  class GlooOperation final : public Operation {
   public:
    GlooOperation(GlooCommunicator& group, std::shared_ptr<const MemberCall> call, bool overlapped)
        : group_(group), call_(std::move(call)), overlapped_(overlapped) {}

    void start(Buffers buffers) override {
      const std::uint32_t tag = group_.next_tag_++;
      if (!overlapped_) return group_.run(*call_, buffers, tag, 0);
      // After one call has failed, another may outlive its operation.
      group_.queue_.push([&group = group_, call = call_, buffers, tag](std::size_t thread) {
        group.run(*call, buffers, tag, 1 + thread);
      });
    }

   private:
    GlooCommunicator& group_;
    std::shared_ptr<const MemberCall> call_;
    bool overlapped_;
  };

  void run(const MemberCall& call, Buffers buffers, std::uint32_t tag, std::size_t thread) {
    try {
      call.run(buffers, {contexts_[tag % contexts_.size()], tag, scratch_[thread].data()});
    } catch (const std::exception& error) {
      throw RunError(FailureSource::kTransport, fmt::format("Gloo failed: {}", error.what()));
    }
  }

  std::unique_ptr<Network> network_;
  Contexts contexts_;
  /// For the rank's own thread, and then for each of the queue's.
  std::vector<std::vector<std::byte>> scratch_;
  std::uint32_t next_tag_ = 0;
  WorkQueue queue_;
};

class GlooTransport final : public Transport {
 public:
  explicit GlooTransport(bool is_on_one_host) : is_on_one_host_(is_on_one_host) {}

  TransportInfo info() const override {
    return {
        fmt::format("Gloo {}.{}.{}", GLOO_VERSION_MAJOR, GLOO_VERSION_MINOR, GLOO_VERSION_PATCH)};
  }

  std::unique_ptr<Communicator> connect(Control& ranks, Device& /*device*/) override {
    auto network = std::make_unique<Network>(ranks, addresses_, is_on_one_host_);
    Contexts world = network->connect(0, ranks.index());
    return std::make_unique<GlooCommunicator>(std::move(world), std::move(network));
  }

 private:
  std::vector<std::string> addresses_ = named_addresses();
  bool is_on_one_host_;
};

}  // namespace

std::unique_ptr<Transport> open_transport(const TransportRequest& request) {
  return std::make_unique<GlooTransport>(request.is_on_one_host);
}

}  // namespace collbench::gloo
