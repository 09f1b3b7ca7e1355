#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "verify/plan/case.h"

namespace collbench {

/// What a profile's rules may depend on.
struct Platform {
  std::string transport;
  std::string device;
  std::string library;  ///< With its version: "Open MPI 4.1.4".
  int ranks = 0;
};

/// Comparisons with dotted numbers that must all hold, such as ">=4.1, <4.1.5". A bare "4.1" also
/// takes in 4.1.4.
class Range {
 public:
  /// Throws UsageError.
  explicit Range(std::string_view text = "");
  bool holds(std::string_view number) const;

 private:
  struct Bound {
    std::string relation;
    std::vector<std::uint64_t> number;
  };
  std::vector<Bound> bounds_;
};

/// One of a platform's exceptions.
struct Rule {
  enum class Kind : std::uint8_t { kUnsupported, kSkip, kExpectFailure, kTolerance };

  Kind kind;
  std::string origin;                      ///< File and line.
  std::vector<std::string> patterns = {};  ///< None means every case.
  std::vector<DataType> dtypes = {};
  std::string reason = {};
  double tolerance = 0;
  std::vector<ErrorKind> kinds = {};

  // Conditions. An empty one holds everywhere.
  std::vector<std::string> transports = {};
  std::vector<std::string> devices = {};
  std::vector<std::string> libraries = {};
  Range version = Range();
  Range ranks = Range();

  bool holds_on(const Platform& platform) const;
};

using Profile = std::vector<Rule>;

/// Reads a TOML file. Throws a UsageError that gives the line.
Profile read_profile(const std::string& path);

/// Whether a glob matches the case's id or its scenario, in any case of letters.
bool matches(const std::string& pattern, const std::string& id, const Case& item);

/// Sets the cases' terms by the rules that hold. Returns a warning for each pattern that matched
/// none.
std::vector<std::string> apply_profile(const Profile& profile, const Platform& platform,
                                       std::span<Case> cases);

}  // namespace collbench
