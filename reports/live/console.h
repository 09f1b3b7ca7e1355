#pragma once

#include <string_view>

namespace collbench {

/// Prints the table, under which a terminal's standard error shows one line of progress.
class Console {
 public:
  explicit Console(int descriptor);

  /// A reader that has gone away, as `head` does, does not stop the run.
  void print(std::string_view text);
  void show_progress(std::string_view text);

 private:
  int descriptor_;
  bool has_terminal_;
  bool shows_progress_ = false;
};

}  // namespace collbench
