#pragma once

// A stand-in libnccl.so.2. Ranks exchange files in a folder under TMPDIR, so they may be threads or
// processes. A breach of NCCL's rules that the real library would not report ends the process.

#include <nccl.h>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

struct ncclComm {
  std::string prefix;  ///< Of its files.
  int rank;
  int size;
  int device;
  int splits = 0;
  std::vector<int> sent = std::vector<int>(size);
  std::vector<int> received = std::vector<int>(size);

  /// `label` describes the call. Both ends must give the same.
  void send(int peer, const std::string& label, std::string_view bytes);
  std::string receive(int peer, const std::string& label);
  std::vector<std::string> exchange(const std::string& label, std::string_view bytes);
};

namespace standin {

/// Defined once for each version of the library.
extern const int kNcclVersion;

ncclResult_t fail(ncclResult_t result, const char* detail);

/// A collective in the terms that all share: each rank sends a block of its input to some ranks,
/// which either reduce what they get or lay it out by sender.
struct Collective {
  const char* name;
  const void* input;
  void* output;
  std::size_t count;
  ncclDataType_t type;
  ncclComm_t comm;
  cudaStream_t stream;
  int only_sender = -1;
  int only_receiver = -1;
  bool splits_input = false;
  bool joins_output = false;
  bool reduces = false;
  ncclRedOp_t op = ncclSum;
};

ncclResult_t submit(const Collective& call);

}  // namespace standin
