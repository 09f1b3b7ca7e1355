#pragma once

namespace collbench {

/// While it lives, SIGINT, SIGTERM and SIGHUP are noted and ring `bell`. There is one at a time.
class Signals {
 public:
  explicit Signals(int bell);
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  /// Zero if there has been none.
  static int received();
};

}  // namespace collbench
