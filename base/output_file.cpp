#include "base/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>

#include "base/errors.h"
#include "base/file_descriptor.h"
#include "base/standard_output.h"

namespace collbench {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view name, int error = errno) {
  throw std::system_error(error, std::generic_category(), fmt::format("cannot write {}", name));
}

/// Renaming onto a link would replace the link. The file that it names may not exist yet.
fs::path without_links(fs::path path) {
  for (int links = 0; fs::is_symlink(path) && links < 40; ++links)
    path = path.parent_path() / fs::read_symlink(path);
  return fs::weakly_canonical(fs::absolute(path));
}

FileDescriptor create(const fs::path& path) {
  unlink(path.c_str());
  return FileDescriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

}  // namespace

void write_all(int descriptor, std::string_view text, std::string_view name) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail(name);
    text.remove_prefix(written);
  }
}

OutputFile::OutputFile(const std::string& path) : path_(path) {
  if (path.empty()) throw UsageError("an output file's name is empty");
  struct stat file {};
  const bool exists = stat(path.c_str(), &file) == 0;
  is_standard_output_ = names_standard_output(path);
  is_stream_ = is_standard_output_ || (exists && (!S_ISREG(file.st_mode) || is_open_as(path, 2)));
  if (is_standard_output_) {
    path_ = "standard output";
    return;
  }
  try {
    if (path.ends_with('/') || (exists && S_ISDIR(file.st_mode))) fail(path, EISDIR);
    if (exists && access(path.c_str(), W_OK) != 0) fail(path);
    if (is_stream_) return;
    path_ = without_links(path);
    if (create(draft_path()).get() < 0) fail(path);
    unlink(draft_path().c_str());
  } catch (const fs::filesystem_error& error) {
    throw UsageError("cannot write {}: {}", path, error.code().message());
  } catch (const std::system_error& error) {
    throw UsageError(error.what());
  }
}

fs::path OutputFile::draft_path() const {
  return path_.parent_path() /
         fmt::format(".{}.{}.tmp", path_.filename().string().substr(0, 200), getpid());
}

std::optional<std::string> OutputFile::read() const {
  std::ifstream file;
  if (!is_stream_) file.open(path_, std::ios::binary);
  if (!file.is_open()) return std::nullopt;
  return std::string(std::istreambuf_iterator<char>(file), {});
}

void OutputFile::write(std::string_view text) const {
  if (is_standard_output_) return write_all(standard_output(), text, path_.string());
  if (is_stream_) {
    const FileDescriptor stream(open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (stream.get() < 0) fail(path_.string());
    return write_all(stream.get(), text, path_.string());
  }
  const fs::path draft = draft_path();
  try {
    const FileDescriptor file = create(draft);
    if (file.get() < 0) fail(path_.string());
    if (struct stat old{}; stat(path_.c_str(), &old) == 0) fchmod(file.get(), old.st_mode & 0777);
    write_all(file.get(), text, path_.string());
    // A network file system may report a full disk only now.
    if (fsync(file.get()) != 0 && errno != EINVAL) fail(path_.string());
    if (rename(draft.c_str(), path_.c_str()) != 0) fail(path_.string());
  } catch (const std::system_error&) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace collbench
