// Stands in for libnvidia-ml.so.1, which collbench-standin finds beside itself.
//
// STANDIN_CLIQUE is the clique of the process's GPUs, or a list such as 1,1,2,2 by their numbers.
// A GPU with none has no fabric. STANDIN_CLUSTER (1) is every byte of the cluster's UUID, and
// STANDIN_FABRIC_STATE (3, completed) and STANDIN_FABRIC_STATUS (0) are NVML's own fields.

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>

#include "tests/standin/cuda_runtime.h"

namespace {

enum : int { kSuccess = 0, kUninitialized = 1, kNotSupported = 3, kVersionMismatch = 25 };

std::atomic<int> users;
std::array<char, 256> gpus;

std::string clique_of(std::ptrdiff_t gpu) {
  const char* const text = std::getenv("STANDIN_CLIQUE");
  std::string clique = text == nullptr ? "" : text;
  if (clique.find(',') == std::string::npos) return clique;
  std::istringstream list(clique);
  for (; gpu >= 0; --gpu) {
    if (!std::getline(list, clique, ',')) return {};
  }
  return clique;
}

}  // namespace

extern "C" {

int nvmlInit_v2() {
  standin::reach("nvml");
  ++users;
  return kSuccess;
}

int nvmlShutdown() {
  standin::expect(users-- > 0, "NVML is shut down no more often than it is started");
  return kSuccess;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, char** gpu) {
  if (users == 0) return kUninitialized;
  const std::string text = uuid;
  standin::expect(text.starts_with("GPU-") && text.size() == 40, "a UUID is as nvidia-smi has it");
  *gpu = &gpus.at(std::stoul(text.substr(38), nullptr, 16));
  return kSuccess;
}

// By the offsets of nvmlGpuFabricInfo_v2_t, so that it tests the product's declaration.
int nvmlDeviceGetGpuFabricInfoV(const char* gpu, unsigned char* info) {
  if (users == 0) return kUninitialized;
  if (std::memcmp(info, "\x24\0\0\x02", 4) != 0) return kVersionMismatch;
  const std::string clique = clique_of(gpu - gpus.data());
  if (clique.empty()) return kNotSupported;
  const int status = standin::setting("STANDIN_FABRIC_STATUS", kSuccess);
  const int id = std::stoi(clique);
  std::memset(info + 4, standin::setting("STANDIN_CLUSTER", 1), 16);
  std::memcpy(info + 20, &status, 4);
  std::memcpy(info + 24, &id, 4);
  std::memset(info + 28, 0xAA, 8);
  info[28] = standin::setting("STANDIN_FABRIC_STATE", 3);
  return kSuccess;
}

}  // extern "C"
