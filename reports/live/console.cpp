#include "reports/live/console.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <tuple>

namespace collbench {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

bool is_ready(int descriptor, std::chrono::milliseconds patience) {
  pollfd request{descriptor, POLLOUT, 0};
  return poll(&request, 1, static_cast<int>(patience.count())) > 0;
}

void try_write(int descriptor, std::string_view text) {
  if (is_ready(descriptor, {})) std::ignore = write(descriptor, text.data(), text.size());
}

}  // namespace

Console::Console(int descriptor) : descriptor_(descriptor), has_terminal_(isatty(2) != 0) {}

void Console::print(std::string_view text) {
  if (shows_progress_) try_write(2, kClearLine);
  shows_progress_ = false;
  // Text from logs and hosts must not drive a terminal.
  for (const char c : text) waiting_ += static_cast<unsigned char>(c) < ' ' && c != '\n' ? '?' : c;
  flush({});
}

Console::~Console() { flush(std::chrono::milliseconds(-1)); }

// Whatever happens to the table, the exit code and the reports still carry the verdict.
void Console::flush(std::chrono::milliseconds patience) {
  std::size_t done = 0;
  while (done < waiting_.size() && is_ready(descriptor_, patience)) {
    const ssize_t written = write(descriptor_, &waiting_[done],
                                  std::min<std::size_t>(waiting_.size() - done, PIPE_BUF));
    if (written < 0 && errno != EINTR && errno != EAGAIN) done = waiting_.size();
    if (written > 0) done += written;
  }
  waiting_.erase(0, done);
}

void Console::show_progress(std::string_view text) {
  if (!has_terminal_) return;
  // A line that wraps could not be cleared.
  winsize window{};
  const bool known = ioctl(2, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  try_write(2, fmt::format("{}{}", kClearLine, text.substr(0, known ? window.ws_col - 1 : 79)));
  shows_progress_ = true;
}

}  // namespace collbench
