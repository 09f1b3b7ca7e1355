#include "reports/traces/trace_file.h"

#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "base/text_file.h"

namespace collbench::traces {
namespace {

constexpr unsigned kBlockBytes = 1 << 18;
constexpr std::uint64_t kMostFileBytes = std::uint64_t{32} << 30;
constexpr std::uint64_t kMostUtf16Bytes = 64 << 20;
/// Real traces shrink to no less than a hundredth.
constexpr std::uint64_t kMostExpansion = 400;
constexpr std::uint64_t kBytesOfAnyExpansion = 256 << 20;

void require_file_size(const std::string& path, std::uint64_t bytes) {
  if (bytes > kMostFileBytes) {
    throw UsageError("{} is over the limit of {}. Record fewer steps", path,
                     readable_bytes(kMostFileBytes));
  }
}

}  // namespace

TraceFile::TraceFile(std::string path)
    : path_(std::move(path)),
      file_(path_ == "-" ? gzdopen(dup(0), "rb") : gzopen(path_.c_str(), "rbe"), gzclose) {
  if (!file_) throw UsageError("cannot read {}: {}", path_, std::strerror(errno));
  std::error_code is_no_plain_file;
  const std::uintmax_t bytes = std::filesystem::file_size(path_, is_no_plain_file);
  if (!is_no_plain_file) require_file_size(path_, bytes);
  fill();
  if (buffer_.starts_with("\xEF\xBB\xBF")) buffer_.erase(0, 3);
  const bool is_utf16 = buffer_.starts_with("\xFF\xFE") || buffer_.starts_with("\xFE\xFF");
  if (is_utf16 && !is_no_plain_file && gzdirect(file_.get()) != 0) {
    buffer_ = TextFile(path_).rest(kMostUtf16Bytes);
    has_ended_ = true;
  }
}

void TraceFile::fill() {
  if (has_ended_) return;
  const std::size_t had = buffer_.size();
  buffer_.resize(had + kBlockBytes);
  const int got = gzread(file_.get(), &buffer_[had], kBlockBytes);
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) throw UsageError("cannot read {}: {}", path_, std::strerror(errno));
  if (error != Z_OK || got < 0) {
    throw UsageError("{} is gzip that is {}. Copy it again once the job has written all of it",
                     path_, error == Z_BUF_ERROR ? "cut short" : "damaged");
  }
  buffer_.resize(had + got);
  has_ended_ = got < static_cast<int>(kBlockBytes);
  total_ += got;
  require_file_size(path_, total_);
  if (total_ > kBytesOfAnyExpansion &&
      total_ / kMostExpansion > static_cast<std::uint64_t>(gzoffset(file_.get()))) {
    throw UsageError(
        "{} unpacks to over the limit of {} times its size. If it is a trace, gunzip it", path_,
        kMostExpansion);
  }
}

std::span<char> TraceFile::block() {
  buffer_.erase(0, given_);
  if (buffer_.size() < kBlockBytes) fill();
  const std::size_t last_end = has_ended_ ? std::string::npos : buffer_.rfind('\n');
  given_ = last_end == std::string::npos ? buffer_.size() : last_end + 1;
  return {buffer_.data(), given_};
}

}  // namespace collbench::traces
