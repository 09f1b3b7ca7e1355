#include "base/dates.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <ctime>
#include <span>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "base/text.h"

namespace collbench {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames = {
    "JANUARY", "FEBRUARY", "MARCH",     "APRIL",   "MAY",      "JUNE",
    "JULY",    "AUGUST",   "SEPTEMBER", "OCTOBER", "NOVEMBER", "DECEMBER"};
constexpr std::array<std::string_view, 7> kWeekdayNames = {
    "SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY"};

/// Minutes east of UTC. CST, IST and AST are missing, as each is the name of several zones.
constexpr auto kZoneOffsets = std::to_array<std::pair<std::string_view, int>>(
    {{"Z", 0},      {"UT", 0},      {"UTC", 0},     {"GMT", 0},    {"WET", 0},    {"WEST", 60},
     {"BST", 60},   {"CET", 60},    {"MET", 60},    {"WAT", 60},   {"CEST", 120}, {"MEST", 120},
     {"EET", 120},  {"CAT", 120},   {"SAST", 120},  {"EEST", 180}, {"MSK", 180},  {"EAT", 180},
     {"IDT", 180},  {"PKT", 300},   {"WIB", 420},   {"HKT", 480},  {"SGT", 480},  {"AWST", 480},
     {"JST", 540},  {"KST", 540},   {"ACST", 570},  {"AEST", 600}, {"ACDT", 630}, {"AEDT", 660},
     {"NZST", 720}, {"NZDT", 780},  {"NDT", -150},  {"BRT", -180}, {"ADT", -180}, {"NST", -210},
     {"EDT", -240}, {"EST", -300},  {"CDT", -300},  {"MDT", -360}, {"MST", -420}, {"PDT", -420},
     {"PST", -480}, {"AKDT", -480}, {"AKST", -540}, {"HST", -600}});

/// The row of a name that is given whole or by its first three or more letters.
std::optional<unsigned> row_of_name(std::span<const std::string_view> names,
                                    std::string_view word) {
  const auto found = std::ranges::find_if(
      names, [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); });
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

/// 0 for no digits, and for too many.
std::int64_t value_of_digits(std::string_view digits) {
  std::int64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

/// Takes the parts of a date in whatever order they come, and then sees whether they make one.
class DateReader {
 public:
  explicit DateReader(std::string_view text) : rest_(trim(text)) {}

  std::optional<std::chrono::sys_seconds> read() {
    if (rest_.size() > 100) return std::nullopt;
    if (take("@")) {
      const std::string_view digits = take_digits();
      if (digits.empty() || digits.size() > 10 || !rest_.empty()) return std::nullopt;
      return std::chrono::sys_seconds(std::chrono::seconds(value_of_digits(digits)));
    }
    while (!rest_.empty())
      if (!read_part()) return std::nullopt;
    const auto day = calendar_day();
    const auto time = time_in_utc();
    if (!day || !time) return std::nullopt;
    return *day + *time;
  }

  std::string_view refusal() const { return refusal_; }

 private:
  std::string_view take_while(int (*belongs)(int)) {
    const auto end = std::ranges::find_if(rest_, [&](unsigned char c) { return belongs(c) == 0; });
    const std::string_view taken(rest_.begin(), end);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view take_digits() { return take_while(isdigit); }

  bool take(std::string_view one_of) {
    if (rest_.empty() || one_of.find(rest_.front()) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::nullopt_t refuse(std::string_view why) {
    refusal_ = why;
    return std::nullopt;
  }

  bool has_day() const { return numbers_.size() + (month_ ? 1 : 0) >= 3; }

  bool read_part() {
    const char next = rest_.front();
    const bool may_be_west = zone_ || (clock_ && (has_day() || after_space_));
    if (next == '+' || (next == '-' && may_be_west)) return read_offset();
    after_space_ = next == ' ';
    if (take(" \t,-/._:()")) return true;
    // Windows and browsers put a narrow space before AM and PM.
    if (constexpr std::string_view kNarrow = "\xE2\x80\xAF"; rest_.starts_with(kNarrow)) {
      rest_.remove_prefix(kNarrow.size());
      return true;
    }
    if (const std::string_view digits = take_digits(); !digits.empty()) return read_number(digits);
    std::string word(take_while(isalpha));
    for (char& c : word) c = static_cast<char>(std::toupper(c));
    return !word.empty() && read_word(word);
  }

  bool read_number(std::string_view digits) {
    if (numbers_.empty() && !month_ && (digits.size() == 8 || digits.size() == 14)) {
      numbers_ = {digits.substr(0, 4), digits.substr(4, 2), digits.substr(6, 2)};
      return digits.size() == 8 || read_clock(digits.substr(8));
    }
    if (has_day() || (digits.size() <= 2 && rest_.starts_with(':'))) return read_clock(digits);
    numbers_.push_back(digits);
    return true;
  }

  /// 12:34, 12:34:56.789, 123456, 12-34-56 as in a file's name, or the 3 of "3 pm".
  bool read_clock(std::string_view digits) {
    if (clock_) return false;
    std::vector<std::string_view> fields;
    for (; digits.size() > 2; digits.remove_prefix(2)) fields.push_back(digits.substr(0, 2));
    fields.push_back(digits);
    const bool is_dashed = rest_.size() >= 6 && rest_[0] == '-' && rest_[3] == '-';
    while (fields.size() < 3 && take(is_dashed ? "-" : ":")) fields.push_back(take_digits());
    const auto is_pair = [](std::string_view field) { return field.size() == 2; };
    if (fields.size() > 3 || !std::all_of(fields.begin() + 1, fields.end(), is_pair)) return false;
    if (fields.size() == 3 && take(".,")) take_digits();
    is_bare_hour_ = fields.size() == 1;
    fields.resize(3);
    clock_ = {value_of_digits(fields[0]), value_of_digits(fields[1]), value_of_digits(fields[2])};
    return true;
  }

  /// +01, +0100 or +01:00.
  bool read_offset() {
    const int sign = rest_.front() == '-' ? -1 : 1;
    rest_.remove_prefix(1);
    std::string_view hours = take_digits();
    std::string_view minutes = "00";
    if (hours.size() == 4) {
      minutes = hours.substr(2);
      hours.remove_suffix(2);
    } else if (take(":")) {
      minutes = take_digits();
    }
    if (offset_ || hours.empty() || hours.size() > 2 || minutes.size() != 2) return false;
    offset_ = sign * (60 * value_of_digits(hours) + value_of_digits(minutes));
    return value_of_digits(hours) <= 14 && value_of_digits(minutes) < 60;
  }

  bool read_word(std::string_view word) {
    for (const std::string_view filler : {"T", "AT", "OF", "ST", "ND", "RD", "TH"})
      if (word == filler) return true;
    if (word == "AM" || word == "PM") return !std::exchange(half_day_, word == "PM" ? 12 : 0);
    if (const auto month = row_of_name(kMonthNames, word))
      return !std::exchange(month_, *month + 1);
    if (row_of_name(kWeekdayNames, word)) return true;
    for (const auto& [name, minutes] : kZoneOffsets)
      if (word == name) return !std::exchange(zone_, minutes);
    has_unknown_zone_ = true;
    return clock_ && word.size() <= 4 && word.ends_with('T');
  }

  std::optional<std::chrono::sys_days> calendar_day() {
    if (numbers_.size() != (month_ ? 2U : 3U)) return std::nullopt;
    const bool year_is_first = numbers_.front().size() == 4;
    const std::string_view year = year_is_first ? numbers_.front() : numbers_.back();
    if (year.size() != 4) return refuse("is ambiguous, as its year does not have four digits");
    const auto others = std::span(numbers_).subspan(year_is_first ? 1 : 0, numbers_.size() - 1);
    if (others.front().size() > 2 || others.back().size() > 2) return std::nullopt;
    auto month = month_.value_or(value_of_digits(others.front()));
    auto day = static_cast<unsigned>(value_of_digits(others.back()));
    if (!month_ && !year_is_first) {
      if (month > 12)
        std::swap(month, day);
      else if (day <= 12 && day != month)
        return refuse("is ambiguous, as its day and its month could be the other way round");
    }
    const auto number = static_cast<int>(value_of_digits(year));
    const auto date = std::chrono::year(number) / std::chrono::month(month) / std::chrono::day(day);
    if (!date.ok() || number < 1970 || number > 2200)
      return refuse("is not a day from 1970 to 2200");
    return date;
  }

  std::optional<std::chrono::seconds> time_in_utc() {
    auto [hour, minute, second] = clock_.value_or(std::array<std::int64_t, 3>{});
    if (half_day_ ? hour < 1 || hour > 12 : is_bare_hour_) return std::nullopt;
    if (half_day_) hour = hour % 12 + *half_day_;
    if (hour > 23 || minute > 59 || second > 60) return refuse("has no such time of day");
    if (has_unknown_zone_ && !offset_)
      return refuse("is ambiguous, as the name of its time zone does not stand for one offset");
    return std::chrono::seconds(60 * (60 * hour + minute - offset_.value_or(zone_.value_or(0))) +
                                second);
  }

  std::string_view rest_;
  std::string_view refusal_ = "is not a date";
  std::vector<std::string_view> numbers_;  ///< The day, the year, and a month that has no name.
  std::optional<unsigned> month_;
  std::optional<std::array<std::int64_t, 3>> clock_;
  std::optional<int> half_day_;
  std::optional<int> zone_;
  std::optional<std::int64_t> offset_;  ///< Overrides `zone_`, as in "GMT+1" and "+0100 CET".
  bool after_space_ = false;
  bool is_bare_hour_ = false;
  bool has_unknown_zone_ = false;
};

}  // namespace

std::chrono::sys_seconds parse_date(std::string_view text, std::string_view what) {
  DateReader reader(text);
  if (const auto date = reader.read()) return *date;
  throw UsageError("{} {} {}; write it as 2026-03-25 or 2026-03-25T14:30:00+01:00", what,
                   quote(text), reader.refusal());
}

std::optional<std::chrono::sys_seconds> find_date(std::string_view text) {
  return DateReader(text).read();
}

std::string iso_date(std::chrono::sys_seconds date) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time_t{date.time_since_epoch().count()}));
}

}  // namespace collbench
