// Takes the place of the Gloo sources in the program, which must start without libgloo.

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "base/errors.h"
#include "transports/gloo/module/entry.h"
#include "transports/library_search.h"

namespace collbench::gloo {
namespace {

OpenTransport load_module() {
  std::filesystem::path file = install_prefix() / "lib/collbench/gloo.so";
  if (std::error_code unreadable;
      !exists(file) && std::filesystem::exists(COLLBENCH_BUILT_GLOO, unreadable))
    file = COLLBENCH_BUILT_GLOO;
  if (!exists(file)) {
    throw RunError(FailureSource::kTransport,
                   fmt::format("the Gloo module is not at {}; keep the package's lib folder beside "
                               "its bin folder",
                               file.string()));
  }
  void* const handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = handle != nullptr ? dlsym(handle, "collbench_gloo_entry") : nullptr;
  if (entry == nullptr) {
    throw RunError(
        FailureSource::kTransport,
        fmt::format("cannot load the Gloo module: {}; install the libgloo that it was built with, "
                    "which for a package is Debian 12's libgloo0, or build collbench here",
                    dlerror()));
  }
  initialise_unwinder();
  return reinterpret_cast<decltype(&collbench_gloo_entry)>(entry)();
}

}  // namespace

std::unique_ptr<Transport> open_transport(const TransportRequest& request) {
  static const OpenTransport open = load_module();
  return open(request);
}

}  // namespace collbench::gloo
