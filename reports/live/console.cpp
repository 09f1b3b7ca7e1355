#include "reports/live/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <system_error>

#include "reports/live/output_file.h"

namespace collbench {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

void try_write(int descriptor, std::string_view text) {
  try {
    write_all(descriptor, text, "the table");
  } catch (const std::system_error&) {
    // The exit code and the reports still carry the verdict.
  }
}

}  // namespace

Console::Console(int descriptor) : descriptor_(descriptor), has_terminal_(isatty(2) != 0) {}

void Console::print(std::string_view text) {
  if (shows_progress_) try_write(2, kClearLine);
  shows_progress_ = false;
  try_write(descriptor_, text);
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
