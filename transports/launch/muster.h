#pragma once

#include <filesystem>
#include <vector>

#include "transports/launch/environment.h"

namespace collbench {

/// Finds who is missing from an MPI_Init that does not return. Processes know no addresses yet, so
/// each that has waited long signs its name in a folder: a temporary one on one host, and otherwise
/// one in the working directory, in the hope that hosts share it.
class Muster {
 public:
  explicit Muster(const Launcher& launcher);
  Muster(const Muster&) = delete;
  Muster& operator=(const Muster&) = delete;
  ~Muster();

  void sign() const;

  /// The processes that have not signed; none if that cannot be told. The first process that has
  /// signed also clears the folder away.
  std::vector<int> absentees() const;

 private:
  Launcher launcher_;
  std::filesystem::path folder_;
};

}  // namespace collbench
