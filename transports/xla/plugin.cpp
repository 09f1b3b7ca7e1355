#include "transports/xla/plugin.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <set>
#include <utility>

#include "base/errors.h"
#include "transports/library_search.h"

namespace collbench::xla {
namespace {

constexpr const char* kCpuPlugin = "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so";
constexpr std::array kPluginsInWheels = {kCpuPlugin,
                                         "xla_plugins/xla_cuda*_pjrt/xla_gpu_pjrt.so",
                                         "jax_plugins/xla_cuda*/xla_cuda_plugin.so",
                                         "jax_plugins/xla_rocm*/xla_rocm_plugin.so",
                                         "libtpu/libtpu.so",
                                         "libneuronxla/libneuronpjrt.so"};

[[noreturn]] void refuse_plugin(const std::string& reason) {
  throw RunError(FailureSource::kTransport, reason);
}

std::filesystem::path behind_links(const std::string& file) {
  std::error_code missing;
  std::filesystem::path real = std::filesystem::canonical(file, missing);
  return missing ? std::filesystem::path(file) : real;
}

}  // namespace

PluginKind kind_of_plugin(const std::string& file) {
  const std::string name = behind_links(file).filename();
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  if (has("tpu") || has("neuron")) return PluginKind::kOther;
  if (has("cuda") || has("rocm") || has("gpu")) return PluginKind::kGpu;
  return has("cpu") ? PluginKind::kCpu : PluginKind::kOther;
}

std::string find_plugin(const std::string& path) {
  if (path.empty()) {
    for (const std::string& file : libraries_in_python_environments(kCpuPlugin)) {
      if (kind_of_plugin(file) == PluginKind::kCpu) return file;
    }
    refuse_plugin(
        "found no PJRT plugin; install the xla-cpu-pjrt wheel, or name one with --pjrt-plugin");
  }
  Words files;
  std::set<std::filesystem::path> seen;
  for (const char* in_wheel : kPluginsInWheels) {
    for (const std::string& file : libraries_at(path, in_wheel)) {
      if (seen.insert(behind_links(file)).second) files.push_back(file);
    }
  }
  if (files.empty()) refuse_plugin("there is no PJRT plugin in " + path);
  if (files.size() == 1) return files.front();
  refuse_plugin(fmt::format("{} holds several PJRT plugins, so give --pjrt-plugin one file: {}",
                            path, listed(files)));
}

Plugin::Plugin(std::string file) : file_(std::move(file)) {
  void* const handle = dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) refuse_plugin(fmt::format("cannot load the PJRT plugin: {}", dlerror()));
  const auto get_api = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(handle, "GetPjrtApi"));
  if (get_api == nullptr) refuse_plugin(file_ + " is no PJRT plugin, as it lacks GetPjrtApi");
  api_ = get_api();
  if (api_ == nullptr) refuse_plugin("GetPjrtApi failed in " + file_);
  if (api_->pjrt_api_version.major_version != kMajorVersion) {
    refuse_plugin(fmt::format("{} has {}, but collbench needs major version {}", file_, version(),
                              kMajorVersion));
  }
  const Entry last = PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args::kEntry;
  if (api_->header.struct_size <= sizeof(PJRT_Api) + last.index * sizeof(void*))
    refuse_plugin(
        fmt::format("{} has {}, which is too old to have {}", file_, version(), last.name));
}

std::string Plugin::version() const {
  const PJRT_Api_Version& version = api_->pjrt_api_version;
  return fmt::format("PJRT {}.{}", version.major_version, version.minor_version);
}

void Plugin::discard(PJRT_Error* error) const {
  PJRT_Error_Destroy_Args args{.error = error};
  invoke<void>(args);
}

void Plugin::fail(Entry entry, PJRT_Error* error) const {
  PJRT_Error_Message_Args args{.error = error};
  invoke<void>(args);
  const std::string reason =
      fmt::format("{} failed: {}", entry.name, trim({args.message, args.message_size}));
  discard(error);
  refuse_plugin(reason);
}

}  // namespace collbench::xla
