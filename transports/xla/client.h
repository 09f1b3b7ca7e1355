#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernels/elements/data_type.h"
#include "transports/xla/plugin.h"

namespace collbench::xla {

/// An object of the plugin's. It must not outlive its client.
template <typename T>
using Owned = std::unique_ptr<T, std::function<void(T*)>>;
using Executable = std::shared_ptr<PJRT_LoadedExecutable>;

/// A program that has been started on one device.
struct Execution {
  std::vector<Owned<PJRT_Buffer>> results;
  Owned<PJRT_Event> done;
};

/// A plugin's devices, one for each rank. Any thread may call any method.
class Client {
 public:
  Client(const std::string& file, int ranks);

  const Plugin& plugin() const { return plugin_; }
  /// The platform, and the kind of device where that says more.
  const std::string& hardware() const { return hardware_; }

  /// Compiles StableHLO whose replicas are these ranks. All of them get the same executable while
  /// any holds it, as their calls only meet within one.
  Executable compile(const std::string& program, const std::vector<int>& ranks);

  /// Whether the plugin can work on this very memory.
  bool can_share(const std::byte* data) const;
  /// Returns when the device has the elements: in the same memory if `shares`, or else a copy.
  Owned<PJRT_Buffer> to_device(int rank, const std::byte* data, DataType dtype, std::size_t count,
                               bool shares) const;
  void to_host(std::span<std::byte> host, PJRT_Buffer* buffer) const;
  const void* address_of(PJRT_Buffer* buffer) const;

  /// It may block until the other replicas have called it too, with the same `launch_id`.
  Execution execute(int rank, const Executable& executable, std::span<PJRT_Buffer* const> arguments,
                    std::size_t results, int launch_id) const;
  void await(const Owned<PJRT_Event>& event) const;

 private:
  Owned<PJRT_Buffer> own(PJRT_Buffer* buffer) const;
  Owned<PJRT_Event> own(PJRT_Event* event) const;
  PJRT_DeviceDescription* description_of(int rank) const;
  std::string compile_options(const std::vector<int>& ranks) const;

  PluginKind kind_;
  Plugin plugin_;
  Owned<PJRT_Client> client_;
  std::span<PJRT_Device* const> devices_;
  std::string hardware_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::vector<int>>, Executable> compiled_;
};

}  // namespace collbench::xla
