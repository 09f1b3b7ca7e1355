#pragma once

// What NCCL_ALGO, NCCL_PROTO and NCCL_CONF_FILE leave a communicator to choose from. The machine
// has no NVLink, CollNet or safe path for LL128, so only Ring and Tree can run, and naming LL128
// ends the process. STANDIN_NVLS=1 adds NVLS, for sums of floats.
//
// With STANDIN_NCCL_FAST=tree, a call takes STANDIN_SLOW_MS unless it can only use that algorithm.
// No tuner plugin is loaded, and with NCCL_TUNER_PLUGIN such a call takes twice as long.
// With STANDIN_NCCL_WRONG=tree, such a call flips a bit.

#include <map>
#include <optional>
#include <set>
#include <string>

namespace standin {

struct Algorithms {
  /// As the environment is now. Empty if it has a word that NCCL does not know.
  static std::optional<Algorithms> read();

  /// Empty if the call is invalid. `collective` is as in "all_reduce".
  std::set<std::string> left_for(std::string collective, bool sums_floats) const;

  std::string settings;  ///< All ranks must have the same.
  std::map<std::string, std::set<std::string>> enabled = {};
};

/// Whether the variable names the only one that is left.
bool is_only(const std::set<std::string>& left, const char* variable);

}  // namespace standin
