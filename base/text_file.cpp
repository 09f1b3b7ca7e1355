#include "base/text_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/errors.h"
#include "base/text.h"

namespace collbench {
namespace {

constexpr std::size_t kBlock = std::size_t{1} << 16;

}  // namespace

TextFile::TextFile(std::string path)
    : path_(std::move(path)),
      file_(path_ == "-" ? dup(0) : open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (file_.get() < 0) throw UsageError("cannot read {}: {}", path_, std::strerror(errno));
}

bool TextFile::fill() {
  text_.erase(0, std::exchange(at_, 0));
  const std::size_t had = raw_.size();
  raw_.resize(had + kBlock);
  const ssize_t got = read(file_.get(), &raw_[had], kBlock);
  if (got < 0) throw UsageError("cannot read {}: {}", path_, std::strerror(errno));
  raw_.resize(had + got);
  if (std::exchange(is_fresh_, false)) {
    if (raw_.starts_with("\xEF\xBB\xBF")) raw_.erase(0, 3);
    if (raw_.starts_with("\xFF\xFE") || raw_.starts_with("\xFE\xFF"))
      decoder_.reset(iconv_open("UTF-8", "UTF-16"));
  }
  if (!decoder_) {
    text_ += raw_;
    raw_.clear();
    return got > 0;
  }
  std::string decoded(2 * raw_.size(), '\0');
  char* in = raw_.data();
  char* out = decoded.data();
  std::size_t in_left = raw_.size();
  std::size_t out_left = decoded.size();
  if (iconv(decoder_.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) &&
      errno != EINVAL)
    throw UsageError(path_ + " is not valid UTF-16");
  text_.append(decoded.data(), out);
  raw_.erase(0, raw_.size() - in_left);
  return got > 0;
}

std::string_view TextFile::preview() {
  do {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
  } while (text_.size() - at_ < 256 && fill());
  if (at_ == text_.size()) throw UsageError(path_ + " is empty");
  return std::string_view(text_).substr(at_);
}

std::optional<std::string_view> TextFile::line() {
  const auto find_end = [&] {
    const std::string_view ahead = std::string_view(text_).substr(at_);
    return static_cast<std::size_t>(
        std::ranges::find_if(ahead, [](char c) { return c == '\n' || c == '\r'; }) - ahead.begin());
  };
  std::size_t length = find_end();
  while (at_ + length + 1 >= text_.size() && length < kBlock && fill()) length = find_end();
  if (at_ == text_.size()) return std::nullopt;
  const std::string_view found = std::string_view(text_).substr(at_, length);
  at_ += length;
  if (at_ < text_.size()) at_ += text_.compare(at_, 2, "\r\n") == 0 ? 2 : 1;
  return found;
}

std::string TextFile::rest(std::size_t most_bytes) {
  struct stat status {};
  fstat(file_.get(), &status);
  do {
    if (std::max<std::size_t>(status.st_size, text_.size()) > most_bytes)
      throw UsageError("{} is over the limit of {}", path_, readable_bytes(most_bytes));
  } while (fill());
  return std::exchange(text_, {});
}

}  // namespace collbench
