#include "tests/standin/nccl_comm.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <set>
#include <thread>
#include <utility>

#include "tests/standin/cuda_runtime.h"

using standin::expect;

namespace {

const char*& last_error() {
  thread_local const char* text = "";
  return text;
}

void log_step(const ncclComm& comm, const char* step) {
  if (std::getenv("NCCL_DEBUG") != nullptr) std::printf("NCCL INFO rank %d: %s\n", comm.rank, step);
}

void expect_valid(const ncclConfig_t& config) {
  const ncclConfig_t unset = NCCL_CONFIG_INITIALIZER;
  expect(config.magic == unset.magic && config.size <= unset.size &&
             config.cgaClusterSize == unset.cgaClusterSize && config.netName == nullptr &&
             config.splitShare == unset.splitShare &&
             (config.blocking == 0 || config.blocking == unset.blocking),
         "a config is laid out as NCCL's");
  expect(
      config.minCTAs <= config.maxCTAs && (config.minCTAs > 0 || config.maxCTAs == unset.maxCTAs),
      "the limits on CTAs are a range");
}

}  // namespace

ncclResult_t standin::fail(ncclResult_t result, const char* detail) {
  last_error() = detail;
  return result;
}

void ncclComm::send(int peer, const std::string& label, std::string_view bytes) {
  const std::string name = fmt::format("{}.{}-{}.{}", prefix, rank, peer, sent[peer]++);
  const std::string draft = name + ".draft";
  const std::string message = (label + '\n').append(bytes);
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  expect(write(file, message.data(), message.size()) == std::ssize(message),
         "a message can be written");
  close(file);
  rename(draft.c_str(), name.c_str());
}

std::string ncclComm::receive(int peer, const std::string& label) {
  const std::string name = fmt::format("{}.{}-{}.{}", prefix, peer, rank, received[peer]++);
  int file = -1;
  for (int tries = 0; (file = open(name.c_str(), O_RDONLY)) < 0; ++tries) {
    std::this_thread::yield();
    if (tries > 200) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  struct stat status {};
  fstat(file, &status);
  std::string message(status.st_size, '\0');
  expect(read(file, message.data(), message.size()) == status.st_size, "a message can be read");
  close(file);
  unlink(name.c_str());
  expect(message.starts_with(label + '\n'),
         "all ranks make the same calls in the same order: " + label);
  return message.substr(label.size() + 1);
}

std::vector<std::string> ncclComm::exchange(const std::string& label, std::string_view bytes) {
  std::vector<std::string> all(size);
  for (int peer = 0; peer < size; ++peer) send(peer, label, bytes);
  for (int peer = 0; peer < size; ++peer) all[peer] = receive(peer, label);
  return all;
}

ncclResult_t ncclGetVersion(int* version) {
  standin::reach("load");
  *version = standin::setting("STANDIN_NCCL_VERSION", standin::kNcclVersion);
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "remote process exited" : "invalid usage";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) { return last_error(); }

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  const std::string name = std::filesystem::temp_directory_path() / "nccl-XXXXXX";
  *uniqueId = {};
  name.copy(uniqueId->internal, sizeof uniqueId->internal - 1);
  return mkdtemp(uniqueId->internal) == nullptr ? ncclSystemError : ncclSuccess;
}

void ncclComm::connect_for(const std::string& collective) {
  if (!called.insert(collective).second) return;
  log_step(*this, "connecting");
  standin::reach(prefix.ends_with("/world") ? "connect" : "connect-group");
}

ncclResult_t ncclComm::finish(std::function<void()> work) {
  expect(!unfinished, "a communicator takes no call while one is in progress");
  if (is_blocking) {
    work();
    return ncclSuccess;
  }
  unfinished = std::move(work);
  standin::set_promised(true);
  return ncclInProgress;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t* config) {
  expect_valid(*config);
  const auto algorithms = standin::Algorithms::read();
  if (!algorithms) return standin::fail(ncclInvalidUsage, "Unrecognized element token");
  const int device = standin::current_device();
  *comm = new ncclComm{std::string(commId.internal) + "/world",
                       rank,
                       nranks,
                       device,
                       config->blocking != 0,
                       *algorithms};
  log_step(**comm, "init");
  standin::reach("init");
  const char* const host = std::getenv("NCCL_HOSTID");
  const int gpu = device + standin::setting("STANDIN_FIRST_GPU", 0);
  const std::vector<std::string> gpus =
      (*comm)->exchange("init", fmt::format("{}/{}", host == nullptr ? "" : host, gpu));
  if (std::set(gpus.begin(), gpus.end()).size() == gpus.size()) return (*comm)->finish([] {});
  return standin::fail(ncclInvalidUsage, "Duplicate GPU detected");
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t* newcomm,
                           ncclConfig_t* config) {
  if (config != nullptr) expect_valid(*config);
  expect(color >= NCCL_SPLIT_NOCOLOR, "a colour is not negative");
  standin::reach("split");
  std::vector<std::pair<int, int>> members;
  const std::vector<std::string> colors = comm->exchange("split", std::to_string(color));
  const std::vector<std::string> keys = comm->exchange("split", std::to_string(key));
  // NCCL reads its variables late in a split, when every rank has begun it.
  const auto algorithms = standin::Algorithms::read();
  if (!algorithms) return standin::fail(ncclInvalidUsage, "Unrecognized element token");
  comm->exchange(
      fmt::format("split with {} {}", algorithms->settings, config ? config->maxCTAs : 0), "");
  const bool is_blocking = config != nullptr ? config->blocking != 0 : comm->is_blocking;
  for (int rank = 0; rank < comm->size; ++rank) {
    if (std::stoi(colors[rank]) == color) members.emplace_back(std::stoi(keys[rank]), rank);
  }
  const auto before = std::ranges::count_if(
      members, [&](const auto& member) { return member < std::pair(key, comm->rank); });
  const std::string prefix = fmt::format("{}s{}c{}", comm->prefix, comm->splits++, color);
  *newcomm = nullptr;
  return comm->finish([=, size = static_cast<int>(members.size())] {
    if (color != NCCL_SPLIT_NOCOLOR)
      *newcomm = new ncclComm{prefix,     static_cast<int>(before), size, comm->device, is_blocking,
                              *algorithms};
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  expect(standin::live_graphs() == 0,
         "graphs are destroyed before their communicator, which would wait for them");
  expect(comm->registrations == 0 && comm->scalars.empty() && !comm->unfinished,
         "nothing of a communicator outlives it");
  log_step(*comm, "destroy");
  standin::reach("destroy");
  cudaDeviceSynchronize();
  delete comm;
  return ncclSuccess;
}

// STANDIN_NCCL_FAILS_AFTER plays a network that breaks after that many messages.
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* asyncError) {
  const bool broken = comm->sent[0] >= standin::setting("STANDIN_NCCL_FAILS_AFTER", 1 << 30);
  *asyncError = broken ? standin::fail(ncclRemoteError, "socket closed") : ncclSuccess;
  if (!comm->unfinished) return ncclSuccess;
  if (!std::exchange(comm->was_asked, true)) {
    *asyncError = ncclInProgress;
    return ncclSuccess;
  }
  comm->was_asked = false;
  standin::set_promised(false);
  std::exchange(comm->unfinished, {})();
  return ncclSuccess;
}
