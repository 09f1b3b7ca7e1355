#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "transports/descriptor.h"
#include "transports/mpi/abi.h"

namespace collbench::mpi {

constexpr const char* kLibraryOption = "mpi-lib";

/// The process's one MPI. It is never unloaded.
struct MpiLibrary : MpiFunctions {
  /// Calls a function and throws if it fails.
  template <typename... Args>
  void operator()(const MpiFunction<Args...>& function, std::type_identity_t<Args>... args) const {
    if (const int status = function.address(args...); status != kSuccess)
      fail(status, function.name);
  }

  /// It may search the library's symbols, so it is not for timed calls.
  template <typename Handle>
  Handle handle(const PredefinedHandle<Handle>& predefined) const {
    return Handle{abi == &kMpich ? predefined.mpich_value : address_of(predefined.open_mpi_symbol)};
  }

  const MpiAbi* abi = nullptr;
  std::string file;
  std::string version;      ///< As "Open MPI 4.1.4".
  std::string passed_over;  ///< One that LD_LIBRARY_PATH asks for, but the launcher cannot start.
  void* in_place = nullptr;
  MpiStatus* status_ignore = nullptr;

  /// In a preloaded PMPI tool if that has it. Throws if nothing does.
  std::uintptr_t address_of(const char* symbol) const;
  [[noreturn]] void fail(int status, const char* function) const;
};

/// The first call that succeeds chooses the library. Throws a RunError that says what was tried.
const MpiLibrary& load_library(const TransportOptions& options);

/// The one that has been loaded.
const MpiLibrary& library();

}  // namespace collbench::mpi
