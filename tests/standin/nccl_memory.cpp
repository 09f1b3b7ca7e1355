#include <map>

#include "tests/standin/cuda_runtime.h"
#include "tests/standin/nccl_comm.h"

using standin::expect;

namespace {

std::map<const void*, std::size_t>& allocations() {
  thread_local std::map<const void*, std::size_t> own;
  return own;
}

}  // namespace

bool standin::is_from_nccl(const void* data, std::size_t bytes) {
  return allocations().contains(data) && allocations()[data] >= bytes;
}

ncclResult_t ncclMemAlloc(void** ptr, size_t size) {
  if (cudaMalloc(ptr, size) != cudaSuccess)
    return standin::fail(ncclUnhandledCudaError, "out of memory");
  allocations()[*ptr] = size;
  return ncclSuccess;
}

ncclResult_t ncclMemFree(void* ptr) {
  expect(allocations().erase(ptr) == 1, "ncclMemFree takes what ncclMemAlloc gave");
  cudaFree(ptr);
  return ncclSuccess;
}

ncclResult_t ncclCommRegister(ncclComm_t comm, void* buff, size_t size, void** handle) {
  expect(standin::is_from_nccl(buff, size) && !comm->unfinished,
         "registered memory comes from ncclMemAlloc");
  standin::reach("register");
  *handle = nullptr;
  if (standin::setting("NCCL_LOCAL_REGISTER", 1) == 0) return ncclSuccess;
  ++comm->registrations;
  *handle = buff;
  return ncclSuccess;
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void* handle) {
  expect(standin::is_from_nccl(handle, 1), "memory is deregistered before it is freed");
  --comm->registrations;
  return ncclSuccess;
}
