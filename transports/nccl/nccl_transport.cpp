#include "transports/nccl/nccl_transport.h"

#include <cstdlib>

#include "transports/launch/environment.h"
#include "transports/nccl/nccl_communicator.h"

namespace collbench {
namespace {

class NcclTransport final : public Transport {
 public:
  NcclTransport(const std::string& path, const Tuning& tuning) : nccl_(path), tuning_(tuning) {
    nccl_.is_non_blocking = tuning.is_non_blocking || variable("NCCL_COMM_BLOCKING") == "0";
  }

  TransportInfo info() const override { return {nccl_.version_text(), nccl_.file}; }

  std::unique_ptr<Communicator> connect(Control& ranks, Device& device) override {
    nccl::UniqueId id{};
    if (ranks.index() == 0) nccl_(nccl_.get_unique_id, &id);
    id = unpack<nccl::UniqueId>(ranks.broadcast(pack(id)));
    nccl::Comm comm = nullptr;
    nccl::Config config;
    if (tuning_.is_non_blocking) config.blocking = 0;
    if (tuning_.cta_policy && (nccl_.version >= nccl::kZeroCtaPolicyVersion ||
                               tuning_.cta_policy != nccl::kZeroCtaPolicy))
      config.cta_policy = *tuning_.cta_policy;
    if (tuning_.is_like_nccl_tests) config.nvlink_centric_scheduling = 1;
    nccl_.on(comm, nccl_.init_rank, &comm, ranks.size(), id, ranks.index(), &config);
    return std::make_unique<NcclCommunicator>(nccl_, tuning_, comm, ranks.index(), device);
  }

 private:
  nccl::Library nccl_;
  Tuning tuning_;
};

}  // namespace

std::unique_ptr<Transport> open_nccl_transport(const std::string& path, const Tuning& tuning) {
  return std::make_unique<NcclTransport>(path, tuning);
}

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

}  // namespace collbench
