#include "transports/nccl/nccl_transport.h"

#include <cstdlib>

#include "transports/nccl/nccl_communicator.h"

namespace collbench {
namespace {

class NcclTransport final : public Transport {
 public:
  explicit NcclTransport(const std::string& path) : nccl_(path) {}

  TransportInfo info() const override { return {nccl_.version_text(), nccl_.file}; }

  std::unique_ptr<Communicator> connect(Control& ranks, Device& device) override {
    nccl::UniqueId id{};
    if (ranks.index() == 0) nccl_(nccl_.get_unique_id, &id);
    id = unpack<nccl::UniqueId>(ranks.broadcast(pack(id)));
    nccl::Comm comm = nullptr;
    nccl_(nccl_.init_rank, &comm, ranks.size(), id, ranks.index());
    return std::make_unique<NcclCommunicator>(nccl_, comm, ranks.index(), device);
  }

 private:
  nccl::Library nccl_;
};

}  // namespace

std::unique_ptr<Transport> open_nccl_transport(const std::string& path) {
  return std::make_unique<NcclTransport>(path);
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
