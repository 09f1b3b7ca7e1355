// NCCL 2.28.

#include "tests/standin/nccl_comm.h"

const int standin::kNcclVersion = 22809;

using standin::submit;

extern "C" {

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
