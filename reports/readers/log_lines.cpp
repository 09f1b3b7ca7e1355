#include "reports/readers/log_lines.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "base/text.h"

namespace collbench {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kDecimalDigits = "0123456789";
// These keep the work on a line linear in its length.
constexpr std::size_t kLongestPrefix = 256;
constexpr int kMostPrefixes = 16;
constexpr std::size_t kLongestJoinedLine = 1 << 16;

/// Takes out a terminal's escape sequences, the no-break spaces of text that was copied from a
/// page, and the byte-order marks of files that were joined.
void copy_as_plain_text(std::string_view line, std::string& plain) {
  constexpr std::string_view kNoBreak = "\xC2\xA0";
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (line.find('\x1b') == kNowhere && line.find(kNoBreak) == kNowhere) {
    plain = line;
    return;
  }
  plain.clear();
  while (!line.empty()) {
    std::size_t last = 0;
    if (line.starts_with("\x1b[")) {
      last = line.find_first_not_of("0123456789;?", 2);
    } else if (line.starts_with("\x1b]") || line.starts_with("\x1b_")) {
      last = line.find_first_of("\a\\");
    } else if (line.starts_with("\x1b(")) {
      last = 2;
    } else if (line.starts_with(kNoBreak)) {
      last = 1;
      plain += ' ';
    } else {
      plain += line.front();
    }
    line.remove_prefix(std::min(last, line.size() - 1) + 1);
  }
}

/// Moves past the start of `text` if it has this shape: `9` is a digit, `A` a capital and `a` a
/// small letter.
bool skip_shape(std::string_view& text, std::string_view shape) {
  const auto fits = [](char wanted, char c) {
    return wanted == '9'   ? c >= '0' && c <= '9'
           : wanted == 'A' ? c >= 'A' && c <= 'Z'
           : wanted == 'a' ? c >= 'a' && c <= 'z'
                           : c == wanted;
  };
  if (text.size() < shape.size() || !std::equal(shape.begin(), shape.end(), text.begin(), fits))
    return false;
  text.remove_prefix(shape.size());
  return true;
}

bool skip_any_shape(std::string_view& text, std::initializer_list<std::string_view> shapes) {
  return std::ranges::any_of(shapes, [&](auto shape) { return skip_shape(text, shape); });
}

/// The time, with or without a day, that starts the text.
std::string_view leading_stamp(std::string_view text) {
  // Most lines have none, and this is much the quickest way to see that.
  const std::size_t colon = text.substr(0, 20).find(':');
  if (colon == kNowhere || !text.substr(std::min(colon + 3, text.size())).starts_with(':'))
    return {};
  std::string_view rest = text;
  const bool has_year_last =
      skip_any_shape(rest, {"Aaa Aaa 99 ", "Aaa Aaa  9 ", "Aaa Aaa 9 "});  // As ctime has it.
  if (!has_year_last) {
    skip_any_shape(rest, {"9999-99-99T", "9999-99-99 ", "9999/99/99 ", "99/99/9999 ", "99.99.9999 ",
                          "99-Aaa-9999 ", "Aaa 9999-99-99 ", "Aaa 99 ", "Aaa  9 ", "Aaa 9 "});
  }
  if (!skip_shape(rest, "99:99:99")) return {};
  if (skip_any_shape(rest, {".9", ",9"}))
    rest.remove_prefix(std::min(rest.find_first_not_of(kDecimalDigits), rest.size()));
  skip_any_shape(rest, {" AM", " PM"});
  skip_any_shape(rest, {"Z", "+99:99", "-99:99", "+9999", "-9999", " +99:99", " -99:99", " +9999",
                        " -9999", " UTC", " AAAT", " AAT"});
  if (has_year_last) skip_shape(rest, " 9999");
  return text.substr(0, text.size() - rest.size());
}

void note_stamp(LogLine& line, std::string_view stamp) {
  if (line.stamp.empty() && stamp.size() > 2 && stamp[2] != ':') line.stamp = stamp;
}

void note_source(LogLine& line, std::string_view part) {
  line.source.append(part).push_back('\n');
  ++line.source_parts;
}

/// The length of the `host:`, `3:` or `file.log:` that starts the text, or 0.
std::size_t leading_name_length(std::string_view text) {
  // The tools' own lines that look like this.
  if (text.starts_with("Datatype:") || text.starts_with("rccl-tests:")) return 0;
  const auto end = std::ranges::find_if(text, [](unsigned char c) {
    return std::isalnum(c) == 0 && c != '-' && c != '.' && c != '_' && c != '/' && c != '@';
  });
  return end != text.begin() && end != text.end() && *end == ':' ? end - text.begin() + 1 : 0;
}

bool skip_prefix(LogLine& line) {
  std::string_view& text = line.text;
  if (text.empty() || text.front() == '#') return false;
  if (const std::string_view stamp = leading_stamp(text); !stamp.empty()) {
    note_stamp(line, stamp);
    text.remove_prefix(stamp.size());
    // GitLab's stream, or that of a container's runtime.
    if (skip_any_shape(text, {" 99O", " 99E"})) skip_shape(text, "+");
    skip_any_shape(text, {" stdout F", " stderr F", ":"});
    return true;
  }
  if (text.front() == '[') {
    const std::size_t close = text.substr(0, kLongestPrefix).find(']');
    if (close == kNowhere) return false;
    const std::string_view stamp = leading_stamp(text.substr(1, close - 1));
    stamp.empty() ? note_source(line, text.substr(0, close + 1)) : note_stamp(line, stamp);
    text.remove_prefix(close + 1);
    skip_shape(text, ":");
    return true;
  }
  if (const std::size_t length = leading_name_length(text); length > 0) {
    note_source(line, text.substr(0, length));
    text.remove_prefix(length);
    return true;
  }
  return skip_any_shape(text, {"<stdout>:", "<stderr>:", "<stddiag>:", ">"});
}

void skip_prefixes(LogLine& line) {
  line.text = trim(line.text);
  for (int count = 0; count < kMostPrefixes && skip_prefix(line); ++count)
    line.text = trim(line.text);
}

void skip_comment_marks(LogLine& line) {
  // Docker numbers the steps of a build so.
  if (std::string_view step = line.text; skip_shape(step, "#9")) return;
  line.is_comment = line.text.starts_with('#');
  line.text.remove_prefix(std::min(line.text.find_first_not_of("# \t"), line.text.size()));
}

/// Open MPI tags each piece that a rank writes, so `STAMP[1,0]<stdout>:` can come in mid-row.
std::string without_inner_tags(std::string_view text, LogLine& line) {
  constexpr std::size_t kLongestStamp = 24;
  std::string kept;
  for (std::size_t tag = 0; (tag = text.find("<std")) != kNowhere;) {
    const std::size_t close = text.substr(tag, 10).find(">:");
    std::string_view before = text.substr(0, close == kNowhere ? tag + 1 : tag);
    text.remove_prefix(close == kNowhere ? tag + 1 : tag + close + 2);
    while (before.ends_with(']') && before.rfind('[') != kNowhere)
      before = before.substr(0, before.rfind('['));
    // A paste may have lost the space that pads the day.
    for (const std::size_t length : {kLongestStamp, kLongestStamp - 1}) {
      if (before.size() < length) continue;
      const std::string_view stamp = before.substr(before.size() - length);
      if (leading_stamp(stamp) != stamp) continue;
      note_stamp(line, stamp);
      before.remove_suffix(length);
      break;
    }
    kept += before;
  }
  return kept.append(text);
}

/// MPICH's mpiexec -l likewise repeats its `[0]`.
void blank_inner_ranks(std::string& text, std::size_t from, std::string_view source) {
  if (!source.ends_with("]\n")) return;
  std::string_view tag = source.substr(source.rfind('['));
  tag.remove_suffix(1);
  if (tag.find_first_not_of(kDecimalDigits, 1) != tag.size() - 1) return;
  while ((from = text.find(tag, from)) != kNowhere) text.replace(from, tag.size(), tag.size(), ' ');
}

/// GitLab writes `STAMP 01O+` before the rest of a line that reached it in pieces.
std::optional<std::string_view> continuation_of(std::string_view line, std::string_view next) {
  constexpr std::size_t kStreamAt = 27;
  if (!skip_shape(line, "9999-99-99T99:99:99.999999Z") || next.size() < kStreamAt + 5 ||
      next.substr(kStreamAt, 4) != line.substr(0, 4))
    return std::nullopt;
  next.remove_prefix(kStreamAt);
  return skip_any_shape(next, {" 99O+", " 99E+"}) ? std::optional(next) : std::nullopt;
}

}  // namespace

LogLines::LogLines(TextFile& file) : file_(file) { read_ahead(); }

void LogLines::read_ahead() {
  const std::optional<std::string_view> raw = file_.line();
  has_ahead_ = raw.has_value();
  copy_as_plain_text(raw.value_or(""), ahead_);
}

std::optional<LogLine> LogLines::next() {
  if (!has_ahead_) return std::nullopt;
  line_.swap(ahead_);
  for (read_ahead(); line_.size() < kLongestJoinedLine; read_ahead()) {
    const std::optional<std::string_view> rest = continuation_of(line_, ahead_);
    if (!rest) break;
    line_ += *rest;
  }
  LogLine line{.text = line_};
  skip_prefixes(line);
  const std::size_t start = line.text.empty() ? line_.size() : line.text.data() - line_.data();
  if (line.text.find("<std") != kNowhere)
    line_.replace(start, kNowhere, without_inner_tags(line.text, line));
  blank_inner_ranks(line_, start, line.source);
  line.whole = trim(line_);
  line.text = trim(std::string_view(line_).substr(start));
  skip_comment_marks(line);
  return line;
}

LogLine without_first_word(LogLine line) {
  const std::string_view word = line.text.substr(0, line.text.find_first_of(" \t"));
  note_source(line, word);
  line.text.remove_prefix(word.size());
  skip_prefixes(line);
  skip_comment_marks(line);
  return line;
}

}  // namespace collbench
