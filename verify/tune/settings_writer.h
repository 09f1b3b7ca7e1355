#pragma once

#include <string>

#include "reports/records/report.h"
#include "transports/descriptor.h"
#include "verify/tune/confirmation.h"

namespace collbench {

/// Writes a tuning's rules as its library's own settings.
struct SettingsWriter {
  const TransportDescriptor* transport;
  TransportOptions options;
  std::string library;  ///< With its version.
  bool spans_hosts;

  ScopeOf scope() const;

  /// Replaces the file as a whole, sets the tuning's file and environment, and adds to its caveats.
  void write(Tuning& tuning, const std::string& path) const;
};

/// Throws a UsageError if the file holds the user's own settings, or if the launcher or a
/// library's variable names it. One that a tuning wrote may always be replaced.
void require_replaceable(const std::string& path, const std::string& launcher);

}  // namespace collbench
