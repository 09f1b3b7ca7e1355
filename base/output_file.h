#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace collbench {

/// Writes all of `text` to an open descriptor, or throws about `name`.
void write_all(int descriptor, std::string_view text, std::string_view name);

/// Where a report goes: a file that readers only ever see whole, or a stream such as `-` or a pipe.
class OutputFile {
 public:
  /// Changes nothing yet. Throws a UsageError if the path cannot be written.
  explicit OutputFile(const std::string& path);

  /// A stream can take only one text.
  bool is_stream() const { return is_stream_; }
  bool is_standard_output() const { return is_standard_output_; }
  /// With links followed.
  const std::filesystem::path& path() const { return path_; }

  /// What a file holds now; empty if there is none.
  std::optional<std::string> read() const;

  /// If this throws, a file keeps what it held.
  void write(std::string_view text) const;

 private:
  std::filesystem::path draft_path() const;

  std::filesystem::path path_;
  bool is_stream_ = false;
  bool is_standard_output_ = false;
};

}  // namespace collbench
