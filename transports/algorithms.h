#pragma once

// A library's algorithms: how to list them, and how to make any program use the chosen ones.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "transports/call/collective.h"

namespace collbench {

/// One way in which a library can run a collective.
struct Algorithm {
  Collective collective = Collective::kBarrier;
  std::string name = {};  ///< Empty for whatever the library chooses.

  bool operator==(const Algorithm&) const = default;
};

/// How narrowly a library's settings file can apply an algorithm.
enum class RuleScope : std::uint8_t {
  kNone,       ///< The file cannot name it.
  kSizes,      ///< To a range of sizes on a number of ranks. Other sizes keep the default.
  kEverySize,  ///< The same, but no size can be left to the default.
  kRanks,      ///< To all sizes on a number of ranks.
  kAll,        ///< To every call of the collective.
};

struct AlgorithmRule {
  Algorithm algorithm;
  int ranks = 0;  ///< In a group.
  /// Of the larger of a rank's two buffers. Both ends count.
  std::uint64_t first_bytes = 0;
  std::uint64_t last_bytes = 0;
};

struct SettingsRequest {
  std::string path;                  ///< Absolute.
  std::vector<AlgorithmRule> rules;  ///< Those of one collective and number of ranks ascend.
  bool spans_hosts = false;
  std::map<std::string, std::string> options = {};  ///< The transport's own.
};

struct SettingsFile {
  std::string text;  ///< Lines that start with # may be put before it.
  std::map<std::string, std::string> environment;  ///< It makes the library read the file.
  std::vector<std::string> caveats = {};           ///< What it changes beyond its rules.
};

/// What a transport whose algorithms can be forced adds to its descriptor.
struct AlgorithmControl {
  using Options = std::map<std::string, std::string>;

  /// Each process of a run that forces algorithms calls this before the library starts.
  void (*enable)() = [] {};
  /// Those of the installed library. Throws a UsageError if it cannot force them, or if the user's
  /// own settings would override them. Some of those settings show only once it has started.
  std::vector<Algorithm> (*list)(const Options&);
  RuleScope (*scope)(const Algorithm&, const Options&) = nullptr;
  SettingsFile (*settings)(const SettingsRequest&) = nullptr;
};

}  // namespace collbench
