// A made-up transport, which shows that one needs only a folder and a line in the table. Its ranks
// are processes. Each leaves its input in a file, and reads everyone's.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "base/environment.h"
#include "transports/descriptor.h"

namespace collbench::relay {
namespace {

namespace fs = std::filesystem;

class RelayCommunicator final : public Communicator {
 public:
  RelayCommunicator(std::string prefix, int position, int members, Device& device)
      : prefix_(std::move(prefix)), position_(position), members_(members), device_(device) {}

  Support support(const Call& call) const override { return {why_not_plain(call)}; }
  void coalesce(const std::function<void()>& starts, bool /*overlapped*/) override { starts(); }
  void wait() override {}

  std::unique_ptr<Operation> prepare(const Call& call) override {
    struct Prepared final : Operation {
      Prepared(RelayCommunicator& communicator, Call prepared)
          : owner(communicator), call(std::move(prepared)) {}
      void start(Buffers buffers) override { owner.run(call, buffers); }
      RelayCommunicator& owner;
      Call call;
    };
    return std::make_unique<Prepared>(*this, call);
  }

  std::unique_ptr<Communicator> split(int group, int position) override {
    const auto members = std::ranges::count(exchange(std::to_string(group)), std::to_string(group));
    if (group < 0) return nullptr;
    return std::make_unique<RelayCommunicator>(fmt::format("{}{}g{}-", prefix_, round_, group),
                                               position, members, device_);
  }

 private:
  std::string file_of(int member, int round) const {
    return fmt::format("{}{}.{}", prefix_, round, member);
  }

  Words exchange(std::string_view own) {
    const std::string file = file_of(position_, ++round_);
    std::ofstream(file + ".part", std::ios::binary) << own;
    fs::rename(file + ".part", file);
    Words all;
    for (int member = 0; member < members_; ++member) {
      while (!fs::exists(file_of(member, round_)))
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      std::ostringstream bytes;
      bytes << std::ifstream(file_of(member, round_), std::ios::binary).rdbuf();
      all.push_back(bytes.str());
    }
    // All have begun this round, so all have read the last.
    fs::remove(file_of(position_, round_ - 1));
    return all;
  }

  std::size_t elements_sent(const Call& call) const {
    const Traits& traits = call.traits();
    if (!traits.has_data() || (traits.rooted == Rooted::kInput && position_ != call.root)) return 0;
    if (traits.input == Extent::kOneBlock) return call.block(position_).count;
    return traits.ragged ? call.sent(position_, members_ - 1).end() : call.total();
  }

  void run(const Call& call, Buffers buffers) {
    const std::size_t size = size_of(call.dtype);
    const Words inputs =
        exchange({reinterpret_cast<const char*>(buffers.input), elements_sent(call) * size});
    const auto input = [&](int member, std::size_t offset) {
      return reinterpret_cast<const std::byte*>(inputs[member].data()) + offset * size;
    };
    const auto copy = [&](int member, std::size_t offset, Block to) {
      device_.copy({buffers.output + to.offset * size, to.count * size}, input(member, offset));
    };
    const Traits& traits = call.traits();
    if (!traits.has_data() || (traits.rooted == Rooted::kOutput && position_ != call.root)) return;
    const Block whole{0, call.count};
    const std::size_t own =
        traits.input == Extent::kBlockPerMember ? call.block(position_).offset : 0;
    if (traits.reduces) {
      std::vector<const std::byte*> terms(members_);
      for (int member = 0; member < members_; ++member) terms[member] = input(member, own);
      device_.reducer().reduce_many(
          {call.dtype, call.op, terms, {&buffers.output, 1}, call.count, members_});
    } else if (traits.rooted == Rooted::kInput) {
      copy(call.root, own, whole);
    } else if (traits.input == Extent::kBlockPerMember) {
      for (int from = 0; from < members_; ++from)
        copy(from, call.sent(from, position_).offset, call.received(from, position_));
    } else if (traits.output == Extent::kBlockPerMember) {
      for (int from = 0; from < members_; ++from) copy(from, 0, call.block(from));
    } else if (const auto source = call.source_of(position_)) {
      copy(*source, 0, whole);
    } else {
      device_.zero({buffers.output, call.count * size});
    }
  }

  std::string prefix_;
  int position_;
  int members_;
  Device& device_;
  int round_ = 0;
};

/// The folder must be new, and whoever runs it removes that.
class RelayTransport final : public Transport {
 public:
  explicit RelayTransport(std::string folder) : folder_(std::move(folder)) {}

  TransportInfo info() const override { return {"files in " + folder_}; }

  std::unique_ptr<Communicator> connect(Control& ranks, Device& device) override {
    return std::make_unique<RelayCommunicator>(folder_ + "/relay-", ranks.index(), ranks.size(),
                                               device);
  }

 private:
  std::string folder_;
};

std::string folder_in(const TransportOptions& options) {
  return options.empty() ? environment().temporary_folder : options.at("relay-folder");
}

constexpr std::array kDevices = {DeviceKind::kCpu};
constexpr std::array kOptions = {TransportOption{"relay-folder", "PATH", "Where its files go"}};

}  // namespace

extern const TransportDescriptor kDescriptor = {
    .name = "relay",
    .ranks = TransportDescriptor::Ranks::kProcesses,
    .devices = kDevices,
    .options = kOptions,
    .settings = {.recorded = "RELAY_"},
    .describe = [](const TransportOptions& options) { return "files in " + folder_in(options); },
    .open = [](const TransportRequest& request) -> std::unique_ptr<Transport> {
      return std::make_unique<RelayTransport>(folder_in(request.options));
    }};

}  // namespace collbench::relay
