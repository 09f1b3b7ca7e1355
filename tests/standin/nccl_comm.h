#pragma once

// A stand-in libnccl.so.2. Ranks exchange files in a folder under TMPDIR, so they may be threads or
// processes. A breach of NCCL's rules that the real library would not report ends the process.
//
// With NCCL_DEBUG it prints to standard output and never flushes, as the real one does.
// STANDIN_NCCL_VERSION makes it claim another version, and STANDIN_NO_WINDOWS=1 plays GPUs that
// have no symmetric memory.

#include <nccl.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "tests/standin/nccl_algorithms.h"

struct ncclComm {
  std::string prefix;  ///< Of its files.
  int rank;
  int size;
  int device;
  bool is_blocking = true;
  standin::Algorithms algorithms = {};
  /// What a non-blocking call has left to do. It is done at the second asking.
  std::function<void()> unfinished = {};
  bool was_asked = false;
  std::map<int, std::pair<ncclDataType_t, std::uint64_t>> scalars = {};  ///< By operator.
  std::span<const char> window = {};
  int registrations = 0;
  int splits = 0;
  std::set<std::string> called = {};  ///< The collectives for which it has connected.
  std::vector<int> sent = std::vector<int>(size);
  std::vector<int> received = std::vector<int>(size);

  /// Connects, unless it has for this collective.
  void connect_for(const std::string& collective);

  /// Does the work now, or for a non-blocking communicator later.
  ncclResult_t finish(std::function<void()> work);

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
  std::uint64_t scalar = 0;  ///< Of a premultiplied sum.
};

ncclResult_t submit(Collective call);

/// Whether ncclMemAlloc gave the range.
bool is_from_nccl(const void* data, std::size_t bytes);

}  // namespace standin
