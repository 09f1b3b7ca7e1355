#include "verify/watch/exit_guard.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "reports/records/outcome.h"

namespace collbench {
namespace {

// An exit handler can reach nothing but globals.
std::atomic<const ExitGuard*> newest_guard = nullptr;

}  // namespace

ExitGuard::ExitGuard(int threads, std::function<void()> action)
    : action_(std::move(action)), pid_(getpid()), older_(newest_guard.exchange(this)) {
  // Each handler is run once, and a thread that finds none left ends the process.
  constexpr int kLibraryThreads = 16;
  for (int handler = 0; handler < threads + kLibraryThreads; ++handler) {
    std::atexit(on_exit);
    std::at_quick_exit(on_exit);
  }
}

ExitGuard::ExitGuard()
    : ExitGuard(1, [] {
        std::fflush(stdout);
        std::fputs("collbench: a library called exit()\n", stderr);
        _exit(exit_code(Verdict::kError));
      }) {}

ExitGuard::~ExitGuard() { newest_guard = older_; }

void ExitGuard::on_exit() {
  // A helper that the library has forked may end as it likes.
  if (const ExitGuard* const guard = newest_guard; guard != nullptr && guard->pid_ == getpid())
    guard->action_();
}

}  // namespace collbench
