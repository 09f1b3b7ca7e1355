#pragma once

// Where MPIs are installed, and which library goes with which launcher. Nothing here loads one.

#include <string>

#include "base/text.h"
#include "transports/mpi/abi.h"

namespace collbench::mpi {

/// What the launcher of this process asks of a library, as far as its variables tell.
struct LauncherNeeds {
  const MpiAbi* abi = nullptr;  ///< Null under srun, or with no launcher.
  int open_mpi_series = 0;      ///< 4 for that and earlier releases, 5 for later ones, or 0.

  bool are_met_by(const MpiAbi* library, const std::string& version) const;
  std::string text() const;
};

LauncherNeeds launcher_needs();

/// What the user means by `path`: the file itself, or what a folder holds. Those that look as if
/// they have the ABI `preferred` come first.
Words libraries_named(const std::string& path, const MpiAbi* preferred);

/// The libraries in the first folder of LD_LIBRARY_PATH that has any.
Words first_on_library_path();

/// The files to try when the user names none, in order. The last are names for the loader.
Words libraries_to_try(const MpiAbi* preferred);

/// The mpirun that was installed with this library. Throws if there is none.
std::string launcher_of(const std::string& library, const MpiAbi& abi);

}  // namespace collbench::mpi
