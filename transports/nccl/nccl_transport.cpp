#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/environment.h"
#include "kernels/cuda/cuda_device.h"
#include "transports/descriptor.h"
#include "transports/nccl/communicator.h"

namespace collbench {
namespace {

class NcclTransport final : public Transport {
 public:
  NcclTransport(const std::string& path, const NcclTuning& tuning) : nccl_(path), tuning_(tuning) {
    nccl_.is_non_blocking =
        tuning.is_non_blocking || environment().find("NCCL_COMM_BLOCKING") == "0";
  }

  TransportInfo info() const override { return {nccl_.version_text(), nccl_.file}; }

  // A window has the same size on every rank.
  bool needs_equal_memory() const override { return tuning_.registration != Registration::kNone; }

  std::unique_ptr<Communicator> connect(Control& ranks, Device& device) override {
    nccl::UniqueId id{};
    if (ranks.index() == 0) nccl_(nccl_.get_unique_id, &id);
    id = unpack<nccl::UniqueId>(ranks.broadcast(pack(id)));
    nccl::Comm comm = nullptr;
    nccl::Config config = tuning_.config_for(nccl_.version);
    nccl_.on(comm, nccl_.init_rank, &comm, ranks.size(), id, ranks.index(), &config);
    return std::make_unique<NcclCommunicator>(nccl_, tuning_, comm, ranks.index(), device);
  }

 private:
  nccl::Library nccl_;
  NcclTuning tuning_;
};

/// NCCL refuses to share a GPU on one host, so each process poses as a host of its own and data
/// goes through sockets. It must come before NCCL is loaded.
void allow_gpu_sharing(int process, bool all_on_one_host) {
  setenv("NCCL_HOSTID", ("collbench-" + std::to_string(process)).c_str(), 1);
  const auto suggest = [](const char* name, const char* value) { setenv(name, value, 0); };
  suggest("NCCL_NET", "Socket");
  suggest("NCCL_IB_DISABLE", "1");
  // Several hosts on one NVLink fabric would otherwise be joined up again.
  suggest("NCCL_MNNVL_ENABLE", "0");
  suggest("NCCL_NVLS_ENABLE", "0");
  suggest("NCCL_RAS_ENABLE", "0");
  if (all_on_one_host) suggest("NCCL_SOCKET_IFNAME", "lo");
}

// The choices are in the order of the values that they stand for.
constexpr auto kRegistrations = std::to_array<Spelling>({{"none"}, {"local"}, {"symmetric"}});
constexpr auto kInits = std::to_array<Spelling>({{"blocking"}, {"non-blocking"}});
constexpr auto kPolicies = std::to_array<Spelling>({{"default"}, {"efficiency"}, {"zero"}});
constexpr auto kNcclOptions = std::to_array<TransportOption>({
    {"nccl-lib", "PATH", "The NCCL to load: a file, an install, or a Python environment"},
    {"register", "HOW", "Register the buffers: none (default), local or symmetric", kRegistrations},
    {"init", "HOW", "blocking (default) or non-blocking communicators", kInits},
    {"cta-policy", "NAME", "default, efficiency or zero", kPolicies, false},
    {nccl::kTunerOption, "PATH",
     "NCCL's example tuner plugin, so that algorithms can be chosen by size"},
});
constexpr std::array kNcclDevices = {DeviceKind::kCuda};

std::unique_ptr<Transport> open_nccl(const TransportRequest& request) {
  if (request.share_gpu) allow_gpu_sharing(request.process, request.is_on_one_host);
  std::string path;
  NcclTuning tuning{.is_like_nccl_tests = request.imitates_nccl_tests};
  for (const auto& [name, value] : request.options) {
    if (name == "nccl-lib") path = value;
    if (name == "register")
      tuning.registration = parse_name<Registration>(kRegistrations, value, name);
    if (name == "init") tuning.is_non_blocking = parse_name<bool>(kInits, value, name);
    if (name == "cta-policy") tuning.cta_policy = parse_name<int>(kPolicies, value, name);
  }
  return std::make_unique<NcclTransport>(path, tuning);
}

std::string describe_nccl(const TransportOptions& options) {
  const TransportInfo loaded = open_nccl({.options = options})->info();
  std::string found = fmt::format("{} at {}", loaded.version, loaded.library);
  if (cuda_status().gpus == 0) throw std::runtime_error("no usable GPU; found " + found);
  return found;
}

std::vector<Algorithm> list_nccl_algorithms(const TransportOptions& options) {
  nccl::refuse_overriding_settings();
  if (const auto tuner = options.find(nccl::kTunerOption);
      tuner != options.end() && !std::filesystem::is_regular_file(tuner->second))
    throw UsageError("--{}: {} is not a file", tuner->first, tuner->second);
  const auto path = options.find("nccl-lib");
  const nccl::Library library(path == options.end() ? "" : path->second);
  if (library.version < nccl::kForcingVersion) {
    throw UsageError("forcing an algorithm needs NCCL 2.24, as {} may silently run another",
                     library.version_text());
  }
  return nccl::all_algorithms();
}

constexpr AlgorithmControl kNcclAlgorithms = {
    .list = list_nccl_algorithms, .scope = nccl::scope_of, .settings = nccl::settings_for};

Words nccl_settings_files() {
  const std::string in_home = environment().find("HOME").value_or("") + "/.nccl.conf";
  return {environment().find("NCCL_CONF_FILE").value_or(in_home), "/etc/nccl.conf"};
}

}  // namespace

namespace nccl {

extern const TransportDescriptor kDescriptor = {
    .name = "nccl",
    .ranks = TransportDescriptor::Ranks::kThreadPerGpu,
    .devices = kNcclDevices,
    .options = kNcclOptions,
    .settings = {.recorded = "NCCL_",
                 .per_process = "NCCL_HOSTID NCCL_DEBUG_FILE",
                 .rules_file = "NCCL_TUNER_CONFIG_FILE",
                 .files = nccl_settings_files},
    .algorithms = &kNcclAlgorithms,
    .describe = describe_nccl,
    .open = open_nccl};

}  // namespace nccl
}  // namespace collbench
