#include "transports/nccl/library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <thread>

#include "base/environment.h"
#include "base/errors.h"
#include "base/text.h"
#include "transports/library_search.h"

namespace collbench::nccl {
namespace {

constexpr const char* kFileName = "libnccl.so.2";
constexpr const char* kInWheel = "nvidia/nccl/lib/libnccl.so.2";

std::vector<std::string> files_at(const std::string& path) {
  std::vector<std::string> files = libraries_at(path, kInWheel);
  if (files.empty())
    throw RunError(FailureSource::kTransport, fmt::format("there is no {} in {}", kFileName, path));
  return files;
}

void* open_first(const std::vector<std::string>& files, bool chosen_by_user) {
  std::string problem;
  for (const std::string& file : files) {
    if (void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
    problem = dlerror();
  }
  throw RunError(FailureSource::kTransport,
                 fmt::format("cannot load NCCL: {}{}", problem,
                             chosen_by_user ? "" : "; name it with --nccl-lib"));
}

template <typename Address>
bool find(void* handle, const char* name, Address& address) {
  address = reinterpret_cast<Address>(dlsym(handle, name));
  return address != nullptr;
}

}  // namespace

std::vector<std::string> search_path() {
  std::vector<std::string> files = libraries_in_own_environment(kInWheel);
  files.emplace_back(kFileName);
  std::ranges::move(libraries_in_python_environments(kInWheel), std::back_inserter(files));
  const std::string cuda = environment().find("CUDA_HOME").value_or("/usr/local/cuda");
  std::ranges::move(files_matching(cuda, std::string("lib*/") + kFileName),
                    std::back_inserter(files));
  return files;
}

Library::Library(const std::string& path) {
  void* const handle = open_first(path.empty() ? search_path() : files_at(path), !path.empty());
  Function<int*> get_version{"ncclGetVersion"};
  if (!find(handle, get_version.name, get_version.address)) {
    throw RunError(FailureSource::kTransport,
                   fmt::format("{} is not NCCL", path.empty() ? kFileName : path));
  }
  Dl_info found{};
  if (dladdr(reinterpret_cast<void*>(get_version.address), &found) != 0) file = found.dli_fname;
  get_version.address(&version);
  if (version < kOldestVersion) {
    throw RunError(FailureSource::kTransport,
                   fmt::format("{} is {}; 2.18 or later is needed", file, version_text()));
  }

  const auto need = [&](const char* name, auto& address) {
    if (!find(handle, name, address))
      throw RunError(FailureSource::kTransport, fmt::format("{} lacks {}", file, name));
  };
  need("ncclGetErrorString", error_text_);
  need("ncclGetLastError", last_error_);
  [&](auto&... functions) { (need(functions.name, functions.address), ...); }(
      get_unique_id, init_rank, split, destroy, get_async_error, group_start, group_end, send,
      receive, all_reduce, reduce, reduce_scatter, broadcast, all_gather, create_premul_sum,
      destroy_operator);
  [&](auto&... functions) { (find(handle, functions.name, functions.address), ...); }(
      allocate, release, register_buffer, deregister_buffer, register_window, deregister_window,
      all_to_all, gather, scatter);
}

void Library::require(ResultCode status, const char* function) const {
  if (status == 0) return;
  const std::string_view detail = trim(last_error_(nullptr));
  const std::string message = fmt::format("{} failed: {}{}{}", function, error_text_(status),
                                          detail.empty() ? "" : ": ", detail);
  if (status == kInvalidUsage) throw InvalidUsage(FailureSource::kTransport, message);
  throw RunError(FailureSource::kTransport, message);
}

ResultCode Library::settled(Comm comm) const {
  for (ResultCode status = 0;; std::this_thread::yield()) {
    (*this)(get_async_error, comm, &status);
    if (status != kInProgress) return status;
  }
}

std::string Library::version_text() const {
  const int scale = version < 20000 ? 1000 : 10000;
  return fmt::format("NCCL {}.{}.{}", version / scale, version % scale / 100, version % 100);
}

}  // namespace collbench::nccl
