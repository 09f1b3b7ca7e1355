#pragma once

#include "transports/control/channel.h"

namespace collbench {

/// While it lives, SIGINT, SIGTERM and SIGHUP are noted and wake `channel`. There is one at a time.
/// With asio::signal_set, a signal to a library's forked helper would pass for one to this process.
class Signals {
 public:
  explicit Signals(const Channel& channel);
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  /// Zero if there has been none.
  static int received();
};

}  // namespace collbench
