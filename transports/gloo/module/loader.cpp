// Takes the place of the Gloo sources in the packaged program, which must start without libgloo.

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "base/errors.h"
#include "transports/gloo/module/entry.h"
#include "transports/library_search.h"

namespace collbench::gloo {
namespace {

OpenTransport load_module() {
  const std::filesystem::path file = install_prefix() / "lib/collbench/gloo.so";
  if (!exists(file)) {
    throw RunError(FailureSource::kTransport,
                   fmt::format("the Gloo module is not at {}; keep the package's lib folder beside "
                               "its bin folder",
                               file.string()));
  }
  void* const handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = handle != nullptr ? dlsym(handle, "collbench_gloo_entry") : nullptr;
  if (entry == nullptr) {
    throw RunError(FailureSource::kTransport,
                   fmt::format("cannot load the Gloo module: {}; it needs Debian 12's libgloo0, so "
                               "install that or build collbench from source",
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
