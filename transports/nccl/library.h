#pragma once

// NCCL's interface, declared here so that a build needs neither its header nor its library.

#include <array>
#include <climits>
#include <cstddef>
#include <string>
#include <vector>

#include "base/errors.h"

namespace collbench::nccl {

struct CommState;
using Comm = CommState*;
using StreamHandle = void*;
using ResultCode = int;

struct UniqueId {
  std::array<char, 128> bytes;
};

// NOLINTBEGIN(performance-enum-size): NCCL passes these as ints.
enum class ElementType : int {
  kInt8,
  kUInt8,
  kInt32,
  kUInt32,
  kInt64,
  kUInt64,
  kFloat16,
  kFloat32,
  kFloat64,
  kBFloat16,
  kFloat8E4M3,
  kFloat8E5M2,
};
enum class Operator : int { kSum, kProd, kMax, kMin, kAvg };
// NOLINTEND(performance-enum-size)

/// As NCCL 2.28 has it. Other versions read as much of it as they know.
struct Config {
  static constexpr int kUnset = INT_MIN;

  std::size_t size = sizeof(Config);
  unsigned magic = 0xcafebeef;
  unsigned version = 22800;
  int blocking = kUnset;
  int cluster_size = kUnset;
  int min_ctas = kUnset;
  int max_ctas = kUnset;
  const char* net_name = nullptr;
  std::array<int, 2> split_share_and_traffic_class = {kUnset, kUnset};
  const char* name = nullptr;
  int collnet = kUnset;
  int cta_policy = kUnset;
  std::array<int, 3> shrink_nvls_and_channels = {kUnset, kUnset, kUnset};
  int nvlink_centric_scheduling = kUnset;
};

constexpr ResultCode kInvalidUsage = 5;
constexpr ResultCode kInProgress = 7;
constexpr int kHostScalar = 1;
constexpr int kSymmetricWindow = 1;
constexpr int kCtaPolicyVersion = 22703;
constexpr int kZeroCtaPolicy = 2;
constexpr int kZeroCtaPolicyVersion = 22800;
constexpr int kNoColor = -1;
constexpr int kOldestVersion = 21801;  ///< The first with ncclCommSplit.
constexpr int kFloat8Version = 22403;
/// Before it, NCCL silently runs Ring in place of an algorithm that it cannot use.
constexpr int kForcingVersion = 22403;

/// How NCCL refuses a call for which it has no algorithm. The communicator can still be used.
class InvalidUsage : public RunError {
 public:
  using RunError::RunError;
};

/// A function of the library, with its name for messages.
template <typename... Args>
struct Function {
  const char* name;
  ResultCode (*address)(Args...) = nullptr;
};

/// A loaded libnccl. It is never unloaded, as its threads may outlive every communicator.
struct Library {
  using Count = std::size_t;

  /// Loads `path`, a file or a folder; if that is empty, the first of search_path() that exists.
  explicit Library(const std::string& path);

  /// Calls a function and throws if it fails.
  template <typename... Args>
  void operator()(const Function<Args...>& function, std::type_identity_t<Args>... args) const {
    require(function.address(args...), function.name);
  }
  void require(ResultCode status, const char* function) const;

  /// The same for a call that a non-blocking `comm` may not have finished when it returns. Nothing
  /// else may touch the communicator or its stream until it has. The call itself may set `comm`.
  template <typename... Args>
  void on(const Comm& comm, const Function<Args...>& function,
          std::type_identity_t<Args>... args) const {
    const ResultCode status = function.address(args...);
    require(status == kInProgress || (status == 0 && is_non_blocking) ? settled(comm) : status,
            function.name);
  }
  ResultCode settled(Comm comm) const;
  bool is_non_blocking = false;

  std::string file;
  int version = 0;
  std::string version_text() const;

  Function<UniqueId*> get_unique_id{"ncclGetUniqueId"};
  Function<Comm*, int, UniqueId, int, Config*> init_rank{"ncclCommInitRankConfig"};
  Function<Comm, int, int, Comm*, Config*> split{"ncclCommSplit"};
  Function<Comm> destroy{"ncclCommDestroy"};
  Function<Comm, ResultCode*> get_async_error{"ncclCommGetAsyncError"};
  Function<> group_start{"ncclGroupStart"};
  Function<> group_end{"ncclGroupEnd"};
  Function<const void*, Count, ElementType, int, Comm, StreamHandle> send{"ncclSend"};
  Function<void*, Count, ElementType, int, Comm, StreamHandle> receive{"ncclRecv"};
  Function<const void*, void*, Count, ElementType, Operator, Comm, StreamHandle> all_reduce{
      "ncclAllReduce"};
  Function<const void*, void*, Count, ElementType, Operator, int, Comm, StreamHandle> reduce{
      "ncclReduce"};
  Function<const void*, void*, Count, ElementType, Operator, Comm, StreamHandle> reduce_scatter{
      "ncclReduceScatter"};
  Function<const void*, void*, Count, ElementType, int, Comm, StreamHandle> broadcast{
      "ncclBroadcast"};
  Function<const void*, void*, Count, ElementType, Comm, StreamHandle> all_gather{"ncclAllGather"};

  Function<Operator*, void*, ElementType, int, Comm> create_premul_sum{"ncclRedOpCreatePreMulSum"};
  Function<Operator, Comm> destroy_operator{"ncclRedOpDestroy"};

  // Null before NCCL 2.19.
  Function<void**, Count> allocate{"ncclMemAlloc"};
  Function<void*> release{"ncclMemFree"};
  Function<Comm, void*, Count, void**> register_buffer{"ncclCommRegister"};
  Function<Comm, void*> deregister_buffer{"ncclCommDeregister"};

  // Null before NCCL 2.27.
  Function<Comm, void*, Count, void**, int> register_window{"ncclCommWindowRegister"};
  Function<Comm, void*> deregister_window{"ncclCommWindowDeregister"};

  // Null before NCCL 2.28.
  Function<const void*, void*, Count, ElementType, Comm, StreamHandle> all_to_all{"ncclAlltoAll"};
  Function<const void*, void*, Count, ElementType, int, Comm, StreamHandle> gather{"ncclGather"};
  Function<const void*, void*, Count, ElementType, int, Comm, StreamHandle> scatter{"ncclScatter"};

 private:
  const char* (*error_text_)(ResultCode) = nullptr;
  const char* (*last_error_)(Comm) = nullptr;
};

/// Where the library is looked for, in order: the loader's path, then wheels and CUDA's folder.
std::vector<std::string> search_path();

}  // namespace collbench::nccl
