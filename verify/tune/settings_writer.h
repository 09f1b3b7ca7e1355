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

  /// Replaces the file as a whole, and sets the tuning's file, environment and caveats.
  void write(Tuning& tuning, const std::string& path) const;
};

}  // namespace collbench
