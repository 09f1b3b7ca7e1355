#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct gzFile_s;

namespace collbench::traces {

/// The deepest that lists and objects may lie in each other.
constexpr std::size_t kMostTraceNesting = 64;

/// Reads a file or a pipe, plain or gzip, in bounded memory. Every method throws a UsageError that
/// names the file and the cause.
class TraceFile {
 public:
  /// `-` is standard input.
  explicit TraceFile(std::string path);

  const std::string& path() const { return path_; }

  /// The file's first bytes, after any byte-order mark. Only before the first `block`.
  std::string_view start() const { return buffer_; }

  /// The next bytes, good until the next call, and none at the end. A block ends with a line,
  /// unless that line is very long.
  std::span<char> block();

 private:
  void fill();

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
  std::size_t given_ = 0;
  std::uint64_t total_ = 0;
  bool has_ended_ = false;
};

}  // namespace collbench::traces
