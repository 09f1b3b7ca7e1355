#include <fmt/format.h>

#include <array>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>

#include "transports/control/thread_barrier.h"
#include "transports/descriptor.h"
#include "transports/xla/launch_queue.h"
#include "transports/xla/stablehlo.h"

namespace collbench::xla {
namespace {

/// What the ranks' threads share.
struct XlaWorld {
  XlaWorld(const std::string& file, int ranks)
      : client(file, ranks), places(ranks), barrier(ranks, false) {}

  Client client;
  std::vector<std::pair<int, int>> places;  ///< Each rank's group and position, during a split.
  ThreadBarrier barrier;
};

/// No rank has a sum before every rank has contributed.
class XlaBarrier final : public Operation {
 public:
  XlaBarrier(Client& client, int rank, Replicas& replicas)
      : client_(client), rank_(rank), replicas_(replicas) {
    const Call call{.dtype = DataType::kInt32, .members = replicas.members()};
    executable_ = replicas.compile(client, std::array{&call});
    const std::array<std::byte, 4> zero = {};
    word_ = client.to_device(rank, zero.data(), call.dtype, 1, false);
  }

  void start(Buffers /*buffers*/) override {
    client_.await(
        client_.execute(rank_, executable_, std::array{word_.get()}, 1, replicas_.next_launch_id())
            .done);
  }

 private:
  Client& client_;
  int rank_;
  Replicas& replicas_;
  Executable executable_;
  Owned<PJRT_Buffer> word_;
};

class XlaCommunicator final : public Communicator {
 public:
  XlaCommunicator(XlaWorld& world, int rank, std::shared_ptr<LaunchQueue> queue, Replicas replicas)
      : world_(world), rank_(rank), queue_(std::move(queue)), replicas_(std::move(replicas)) {}

  Support support(const Call& call) const override { return stablehlo_support(call); }
  bool takes_shapes() const override { return true; }
  bool needs_staging() const override { return true; }

  std::unique_ptr<Operation> prepare(const Call& call) override {
    if (!call.traits().has_data())
      return std::make_unique<XlaBarrier>(world_.client, rank_, replicas_);
    return std::make_unique<XlaOperation>(*this, call);
  }

  void coalesce(const std::function<void()>& starts, bool overlapped) override {
    coalesced_.emplace();
    starts();
    queue_->start(replicas_, *coalesced_, overlapped);
    coalesced_.reset();
  }

  void wait() override { queue_->wait(); }
  void stage(const std::function<void()>& starts) override { queue_->stage(starts); }
  bool unstage() override { return queue_->unstage(); }

  // All replicas of a program have the same shapes, so groups of each size get their own.
  std::unique_ptr<Communicator> split(int group, int position) override {
    if (replicas_.members() != std::ssize(world_.places))
      throw std::logic_error("the xla transport splits only the group of all ranks");
    world_.places[rank_] = {group, position};
    world_.barrier.arrive_and_wait();
    const std::vector<std::pair<int, int>> places = world_.places;
    world_.barrier.arrive_and_wait();
    if (group < 0) return nullptr;
    std::map<int, Group> groups;
    for (const auto& place : places) groups[place.first].emplace_back();
    std::erase_if(groups, [size = groups[group].size()](const auto& other) {
      return other.first < 0 || other.second.size() != size;
    });
    Replicas replicas{{}, {}, position};
    for (int rank = 0; rank < std::ssize(places); ++rank) {
      const auto found = groups.find(places[rank].first);
      if (found == groups.end()) continue;
      found->second[places[rank].second] = static_cast<int>(replicas.ranks.size());
      replicas.ranks.push_back(rank);
    }
    for (auto& [number, members] : groups) replicas.groups.push_back(std::move(members));
    return std::make_unique<XlaCommunicator>(world_, rank_, queue_, std::move(replicas));
  }

 private:
  class XlaOperation final : public Operation {
   public:
    XlaOperation(XlaCommunicator& group, Call call) : group_(group), call_(std::move(call)) {
      // Coalesced calls are one program, which is first known when they are staged.
      if (!call_.coalesced)
        executable_ = group.replicas_.compile(group.world_.client, alone_.calls);
    }

    void start(Buffers buffers) override {
      if (std::optional<LaunchRequest>& together = group_.coalesced_) {
        together->calls.push_back(&call_);
        together->buffers.push_back(buffers);
        return;
      }
      alone_.buffers = {buffers};
      group_.queue_->start(group_.replicas_, alone_, call_.overlapped);
    }

   private:
    XlaCommunicator& group_;
    Call call_;
    LaunchRequest alone_ = {{&call_}};
    Executable executable_;  ///< Holding it keeps it compiled.
  };

  XlaWorld& world_;
  int rank_;
  std::shared_ptr<LaunchQueue> queue_;
  Replicas replicas_;
  std::optional<LaunchRequest> coalesced_;
};

class XlaTransport final : public Transport {
 public:
  XlaTransport(const std::string& file, int ranks) : world_(file, ranks) {}

  TransportInfo info() const override {
    const Plugin& plugin = world_.client.plugin();
    return {fmt::format("{} on {}", plugin.version(), world_.client.hardware()), plugin.file()};
  }

  std::unique_ptr<Communicator> connect(Control& ranks, Device& /*device*/) override {
    const Grouping world = whole_world(ranks.size());
    const Replicas all{world.front(), world, ranks.index()};
    return std::make_unique<XlaCommunicator>(
        world_, ranks.index(), std::make_shared<LaunchQueue>(world_.client, ranks.index()), all);
  }

 private:
  XlaWorld world_;
};

std::string plugin_file(const TransportOptions& options) {
  const auto path = options.find("pjrt-plugin");
  return find_plugin(path != options.end() ? path->second : "");
}

std::string describe_xla(const TransportOptions& options) {
  const std::string file = plugin_file(options);
  // A TPU's or Trainium's plugin may claim the device, or ask a cloud's servers, as it is loaded.
  if (kind_of_plugin(file) == PluginKind::kOther)
    return fmt::format("not tried: info loads only plugins for CPUs and GPUs, and not {}", file);
  return fmt::format("{} at {}", Plugin(file).version(), file);
}

constexpr auto kXlaOptions = std::to_array<TransportOption>(
    {{"pjrt-plugin", "PATH",
      "The PJRT plugin to load: a file, a prefix, or a Python environment"}});
// Where collbench fills and checks. The plugin's devices get copies.
constexpr std::array kXlaDevices = {DeviceKind::kCpu};

}  // namespace

extern const TransportDescriptor kDescriptor = {
    .name = "xla",
    .ranks = TransportDescriptor::Ranks::kThreads,
    .devices = kXlaDevices,
    .options = kXlaOptions,
    .settings = {.recorded = "XLA_FLAGS LIBTPU_INIT_ARGS NEURON_RT_ NEURON_CC_FLAGS"},
    .describe = describe_xla,
    .open = [](const TransportRequest& request) -> std::unique_ptr<Transport> {
      return std::make_unique<XlaTransport>(plugin_file(request.options), request.ranks);
    }};

}  // namespace collbench::xla
