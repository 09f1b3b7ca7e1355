#pragma once

#include <functional>

namespace collbench {

/// While it lives, a library that calls exit() or quick_exit() runs `action` instead of ending the
/// process with a code of its choosing. The action must not return. The newest guard is the one
/// that acts.
class ExitGuard {
 public:
  /// Up to `threads` threads, and a few of the library's own, may call exit() at once.
  ExitGuard(int threads, std::function<void()> action);
  /// For a command with no report to finish: it says why, and exits as after any error.
  ExitGuard();
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();

 private:
  static void on_exit();

  std::function<void()> action_;
  int pid_;
  const ExitGuard* older_;
};

}  // namespace collbench
