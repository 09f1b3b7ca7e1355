#pragma once

#include <iconv.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"

namespace collbench {

/// Reads a file or a pipe in bounded memory: UTF-8, or UTF-16 after a byte-order mark. Every method
/// throws a UsageError that names the file and the cause.
class TextFile {
 public:
  /// `-` is standard input.
  explicit TextFile(std::string path);

  const std::string& path() const { return path_; }

  /// Some of what comes next, from its first character that is not a space. There must be one.
  std::string_view preview();

  /// Without its end, and good until the next call. A very long line comes in pieces.
  std::optional<std::string_view> line();

  std::string rest(std::size_t most_bytes);

 private:
  bool fill();

  std::string path_;
  FileDescriptor file_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_{nullptr, iconv_close};
  std::string raw_;
  std::string text_;
  std::size_t at_ = 0;
  bool is_fresh_ = true;
};

}  // namespace collbench
