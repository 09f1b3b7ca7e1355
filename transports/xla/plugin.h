#pragma once

#include <cstdint>
#include <string>

#include "transports/xla/c_api.h"

namespace collbench::xla {

/// A plugin takes its options before it says what it is, so this goes by its file's name.
enum class PluginKind : std::uint8_t { kCpu, kGpu, kOther };

PluginKind kind_of_plugin(const std::string& file);

/// The file that `path` names or holds. If `path` is empty, it is the CPU's plugin in a Python
/// environment, and never another.
std::string find_plugin(const std::string& path);

/// A loaded PJRT plugin. It is never unloaded, as its threads may outlive every client.
class Plugin {
 public:
  explicit Plugin(std::string file);

  const std::string& file() const { return file_; }
  /// That of the C API, as a plugin tells no other.
  std::string version() const;

  /// Calls the function that takes these arguments, and throws if it fails.
  template <typename Args>
  Args operator()(Args args) const {
    if (PJRT_Error* const error = attempt(args)) fail(Args::kEntry, error);
    return args;
  }

  /// For destructors, which have nobody to tell of a failure.
  template <typename Args>
  void release(Args args) const noexcept {
    if (PJRT_Error* const error = attempt(args)) discard(error);
  }

 private:
  template <typename Result, typename Args>
  Result invoke(Args& args) const {
    using Function = Result (*)(Args*);
    args.header.struct_size = sizeof(Args);
    return reinterpret_cast<const Function*>(api_ + 1)[Args::kEntry.index](&args);
  }

  PJRT_Error* attempt(auto& args) const { return invoke<PJRT_Error*>(args); }
  void discard(PJRT_Error* error) const;
  [[noreturn]] void fail(Entry entry, PJRT_Error* error) const;

  std::string file_;
  const PJRT_Api* api_ = nullptr;
};

}  // namespace collbench::xla
