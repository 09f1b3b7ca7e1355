// NCCL 2.28.

#include "tests/standin/cuda_runtime.h"
#include "tests/standin/nccl_comm.h"

const int standin::kNcclVersion = 22809;

using standin::submit;

extern "C" {

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void* buff, size_t size, ncclWindow_t* win,
                                    int winFlags) {
  standin::expect(standin::is_from_nccl(buff, size) && size % NCCL_WIN_REQUIRED_ALIGNMENT == 0 &&
                      winFlags == NCCL_WIN_COLL_SYMMETRIC,
                  "a window is whole pages from ncclMemAlloc");
  standin::reach("register");
  *win = nullptr;
  if (standin::setting("STANDIN_NO_WINDOWS", 0) != 0) return ncclSuccess;
  comm->exchange("window of " + std::to_string(size), "");
  return comm->finish([=] {
    ++comm->registrations;
    comm->window = {static_cast<const char*>(buff), size};
    *win = static_cast<ncclWindow_t>(buff);
  });
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t win) {
  return ncclCommDeregister(comm, win);
}

ncclResult_t ncclAlltoAll(const void* sendbuff, void* recvbuff, size_t count,
                          ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return submit(
      {"all_to_all", sendbuff, recvbuff, count, datatype, comm, stream, -1, -1, true, true});
}

ncclResult_t ncclGather(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
                        int root, ncclComm_t comm, cudaStream_t stream) {
  return submit(
      {"gather", sendbuff, recvbuff, count, datatype, comm, stream, -1, root, false, true});
}

ncclResult_t ncclScatter(const void* sendbuff, void* recvbuff, size_t count,
                         ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream) {
  return submit({"scatter", sendbuff, recvbuff, count, datatype, comm, stream, root, -1, true});
}
}
