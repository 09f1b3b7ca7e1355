#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace collbench {

/// Prints the table, under which a terminal's standard error shows one line of progress.
class Console {
 public:
  explicit Console(int descriptor);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  /// Waits for the reader to take the rest.
  ~Console();

  void redirect(int descriptor) { descriptor_ = descriptor; }

  /// A reader that is slow, as a pager is, or has gone, as `head` does, does not stop the run.
  void print(std::string_view text);
  void show_progress(std::string_view text);

  /// Writes what is waiting, for as long as the reader takes some within each `patience`.
  void flush(std::chrono::milliseconds patience);

 private:
  int descriptor_;
  std::string waiting_;
  bool has_terminal_;
  bool shows_progress_ = false;
};

}  // namespace collbench
