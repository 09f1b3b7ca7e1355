#pragma once

// What the readers of other tools' output share.

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <utility>
#include "base/errors.h"
#include "reports/records/verdict.h"
#include "transports/call/collective.h"

namespace collbench {

/// A log has nothing to import, as its run failed before the first row.
struct RowlessRunError : UsageError {
  RowlessRunError(const std::string& message, Interruption how)
      : UsageError(message), failure(std::move(how)) {}

  Interruption failure;
};

/// A log that claims more is damaged.
constexpr std::uint64_t kMostLoggedRanks = 1 << 20;

/// For what a file does not say itself.
struct Hints {
  std::optional<Collective> collective = {};
  std::optional<int> ranks = {};
};

/// One of the groups that ran a case side by side.
struct LoggedGroup {
  std::vector<int> ranks;
  double time_us = 0;
  std::optional<double> min_us = {};
  std::optional<double> max_us = {};
  std::optional<bool> is_wrong = {};
};

/// One case as a log gives it.
struct LoggedCase {
  Collective collective = Collective::kBarrier;
  std::string dtype = "float32";
  std::string op = "sum";
  std::uint64_t bytes = 0;
  bool is_for_each_rank = false;  ///< `bytes` is one block's.
  bool in_place = false;
  int root = 0;
  int members = 0;
  Qualifiers qualifiers = {};
  double time_us = 0;
  std::optional<double> min_us = {};
  std::optional<double> max_us = {};
  std::optional<double> busbw_gb_s = {};
  std::uint64_t calls = 0;
  std::optional<bool> is_wrong = {};  ///< Empty if it was not checked.
  std::vector<LoggedGroup> groups = {};
};

/// One launch of another tool.
struct LoggedRun {
  Setup setup = {};
  std::vector<Result> results = {};
  std::map<std::string, std::size_t> places = {};
  std::optional<Interruption> failure = {};
  std::set<std::string> warnings = {};

  /// The gravest failure stands, and of equal ones the first.
  void fail(const Interruption& cause);
  /// The first text that is a date stands.
  void note_date(std::string_view text);
};

/// The launches in one file. Methods throw a UsageError that names the file.
class Import {
 public:
  Import(std::string path, Hints hints) : path_(std::move(path)), hints_(hints) {}

  /// The run stays where it is until `finish`.
  LoggedRun& begin_run(Setup setup);

  // The file's word, or else the user's.
  Collective collective(std::optional<Collective> stated);
  int ranks(int stated);
  bool has_all_hints() const { return hints_.collective && hints_.ranks; }

  /// A case that comes again in one launch is another sample.
  void add(LoggedRun& run, const LoggedCase& item);
  void drop(const std::string& why);
  [[noreturn]] void refuse(std::string_view cause) const;

  /// Launches of one set-up with no case in common become one report. A run that failed with
  /// no rows fails the reports on both sides of it, as it may belong to either.
  std::vector<Report> finish() &&;

 private:
  std::string path_;
  Hints hints_;
  std::deque<LoggedRun> runs_;
  std::map<std::string, std::uint64_t> dropped_;
  std::set<std::string> overruled_;
  std::size_t cases_ = 0;
};

using LineWords = std::vector<std::string_view>;

inline bool has(std::string_view line, std::string_view part) {
  return line.find(part) != std::string_view::npos;
}

/// Finite and not negative, with a decimal point or comma, or an exponent.
std::optional<double> number_in(std::string_view word);
/// The same, if it is whole.
std::optional<std::uint64_t> count_in(std::string_view word);
/// As OSU and IMB print a time. One that has fewer was cut.
bool has_two_decimals(std::string_view word);
/// In UTC and ISO 8601, if the whole text is a date; else empty.
std::string date_in(std::string_view text);

// Empty for a name that collbench does not know.
std::optional<Collective> collective_named(std::string_view name);
std::optional<std::string> dtype_named(std::string_view name);

/// The `groups` of an id; nothing for the whole world.
Qualifiers group_qualifiers(const std::vector<std::vector<int>>& groups, int world_size);

}  // namespace collbench
