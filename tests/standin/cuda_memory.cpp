#include <sys/mman.h>

#include <cstring>
#include <map>
#include <mutex>

#include "tests/standin/cuda_runtime.h"

namespace standin {
namespace {

struct Allocation {
  int device;
  std::size_t bytes;
};

struct Memory {
  std::mutex mutex;
  std::map<char*, Allocation, std::less<>> allocations;
  std::map<int, int> accesses;

  void protect(int device, int protection) {
    for (const auto& [start, allocation] : allocations) {
      if (allocation.device == device) mprotect(start, allocation.bytes, protection);
    }
  }

  std::size_t free_on(int device) const {
    std::size_t bytes = static_cast<std::size_t>(setting("STANDIN_GPU_MIB", 4096)) << 20;
    for (const auto& entry : allocations) {
      if (entry.second.device == device) bytes -= entry.second.bytes;
    }
    return bytes;
  }
};

Memory& memory() {
  static Memory instance;
  return instance;
}

}  // namespace

bool is_on(int device, const void* data, std::size_t bytes) {
  const std::scoped_lock lock(memory().mutex);
  const auto* const first = static_cast<const char*>(data);
  auto found = memory().allocations.upper_bound(first);
  if (found == memory().allocations.begin()) return false;
  --found;
  return found->second.device == device && first + bytes <= found->first + found->second.bytes;
}

MemoryAccess::MemoryAccess(int device) : device_(device) {
  const std::scoped_lock lock(memory().mutex);
  if (memory().accesses[device]++ == 0) memory().protect(device, PROT_READ | PROT_WRITE);
}

MemoryAccess::~MemoryAccess() {
  const std::scoped_lock lock(memory().mutex);
  if (--memory().accesses[device_] == 0) memory().protect(device_, PROT_NONE);
}

}  // namespace standin

using standin::memory;

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  const std::scoped_lock lock(memory().mutex);
  const int device = standin::current_device();
  if (size > memory().free_on(device)) return cudaErrorMemoryAllocation;
  *devPtr = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (*devPtr == MAP_FAILED) return cudaErrorMemoryAllocation;
  // Protecting small pages at every step would take most of a test's time.
  madvise(*devPtr, size, MADV_HUGEPAGE);
  std::memset(*devPtr, 0xDB, size);
  // A real MPI then plays the CUDA-aware one, and has to reach the memory.
  if (standin::setting("STANDIN_AWARE_MPI", 0) != 0) ++memory().accesses[device];
  if (memory().accesses[device] == 0) mprotect(*devPtr, size, PROT_NONE);
  memory().allocations[static_cast<char*>(*devPtr)] = {device, size};
  return cudaSuccess;
}

cudaError_t cudaFree(void* devPtr) {
  cudaDeviceSynchronize();
  const std::scoped_lock lock(memory().mutex);
  const auto found = memory().allocations.find(static_cast<char*>(devPtr));
  standin::expect(found != memory().allocations.end(), "cudaFree takes what cudaMalloc gave");
  munmap(devPtr, found->second.bytes);
  memory().allocations.erase(found);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const std::scoped_lock lock(memory().mutex);
  *free = memory().free_on(standin::current_device());
  *total = memory().free_on(-1);
  return cudaSuccess;
}

extern "C" int MPIX_Query_cuda_support() { return standin::setting("STANDIN_AWARE_MPI", 0); }
