#pragma once

// NCCL's interface, declared here so that a build needs neither its header nor its library.

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace collbench::nccl {

struct CommState;
using Comm = CommState*;
using Stream = void*;
using Status = int;

struct UniqueId {
  std::array<char, 128> bytes;
};

// NOLINTBEGIN(performance-enum-size): NCCL passes these as ints.
enum class Type : int {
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
enum class Reduction : int { kSum, kProd, kMax, kMin, kAvg };
// NOLINTEND(performance-enum-size)

constexpr int kNoColor = -1;
constexpr int kOldestVersion = 21801;  ///< The first with ncclCommSplit.
constexpr int kFloat8Version = 22403;

/// A function of the library, with its name for messages.
template <typename... Args>
struct Function {
  const char* name;
  Status (*address)(Args...) = nullptr;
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
  void require(Status status, const char* function) const;

  std::string file;
  int version = 0;
  std::string version_text() const;

  Function<UniqueId*> get_unique_id{"ncclGetUniqueId"};
  Function<Comm*, int, UniqueId, int> init_rank{"ncclCommInitRank"};
  Function<Comm, int, int, Comm*, void*> split{"ncclCommSplit"};
  Function<Comm> destroy{"ncclCommDestroy"};
  Function<Comm, Status*> get_async_error{"ncclCommGetAsyncError"};
  Function<> group_start{"ncclGroupStart"};
  Function<> group_end{"ncclGroupEnd"};
  Function<const void*, Count, Type, int, Comm, Stream> send{"ncclSend"};
  Function<void*, Count, Type, int, Comm, Stream> receive{"ncclRecv"};
  Function<const void*, void*, Count, Type, Reduction, Comm, Stream> all_reduce{"ncclAllReduce"};
  Function<const void*, void*, Count, Type, Reduction, int, Comm, Stream> reduce{"ncclReduce"};
  Function<const void*, void*, Count, Type, Reduction, Comm, Stream> reduce_scatter{
      "ncclReduceScatter"};
  Function<const void*, void*, Count, Type, int, Comm, Stream> broadcast{"ncclBroadcast"};
  Function<const void*, void*, Count, Type, Comm, Stream> all_gather{"ncclAllGather"};

  // Null before NCCL 2.28.
  Function<const void*, void*, Count, Type, Comm, Stream> all_to_all{"ncclAlltoAll"};
  Function<const void*, void*, Count, Type, int, Comm, Stream> gather{"ncclGather"};
  Function<const void*, void*, Count, Type, int, Comm, Stream> scatter{"ncclScatter"};

 private:
  const char* (*error_text_)(Status) = nullptr;
  const char* (*last_error_)(Comm) = nullptr;
};

/// Where the library is looked for, in order: the loader's path, then wheels and CUDA's folder.
std::vector<std::string> search_path();

}  // namespace collbench::nccl
