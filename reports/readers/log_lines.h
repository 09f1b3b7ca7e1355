#pragma once

// Takes off what launchers, terminals and CI systems add to the lines of any tool.

#include <optional>
#include <string>
#include <string_view>

#include "base/text_file.h"

namespace collbench {

struct LogLine {
  std::string_view whole = {};  ///< With its prefixes, as a message may look like one.
  std::string_view text = {};   ///< Without prefixes, and without the `#` that a paste may lose.
  std::string stamp = {};       ///< The first prefix that gives a day and a time.
  std::string source = {};      ///< The prefixes that are no times, each ended by a newline.
  int source_parts = 0;
  bool is_comment = false;
  bool is_aside = false;  ///< Its source is not the one that prints the table.

  bool may_be_row() const {
    return !is_comment && !is_aside && !text.empty() && text.front() >= '0' && text.front() <= '9';
  }
};

class LogLines {
 public:
  explicit LogLines(TextFile& file);

  /// Good until the next call.
  std::optional<LogLine> next();

 private:
  void read_ahead();

  TextFile& file_;
  std::string line_;
  std::string ahead_;
  bool has_ahead_ = false;
};

/// Takes the first word of the text for a prefix of an unknown form.
LogLine without_first_word(LogLine line);

}  // namespace collbench
