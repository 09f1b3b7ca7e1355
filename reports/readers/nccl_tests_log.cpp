// The text of nccl-tests and rccl-tests, from 2017 on. The heading says which columns there are.

#include <algorithm>
#include <cctype>
#include <set>
#include <span>
#include <utility>

#include "base/text.h"
#include "reports/readers/log_reader.h"
#include "reports/readers/nccl_tests.h"

namespace collbench {
namespace {

bool is_name(std::string_view word) {
  return std::isalpha(static_cast<unsigned char>(word.front())) != 0 && word != "N/A";
}

/// The word after the first of these.
std::string_view after(const LineWords& words, std::string_view key) {
  const auto found = std::ranges::find(words, key);
  return found == words.end() || found + 1 == words.end() ? "" : found[1];
}

std::uint64_t count_after(std::string_view line, std::string_view key, std::uint64_t otherwise) {
  if (!has(line, key)) return otherwise;
  const LineWords rest = words_of(line.substr(line.find(key) + key.size()));
  return rest.empty() ? otherwise : count_in(rest.front()).value_or(otherwise);
}

bool starts_row(const LineWords& words) {
  return words.size() >= 3 && count_in(words[0]) && count_in(words[1]) && is_name(words[2]);
}

/// What people put in place of lines that they took out.
bool is_elision(const LogLine& line) {
  // Brackets around it were taken for a prefix.
  const std::string_view text = line.text.empty() ? line.source : line.text;
  const std::string_view inner =
      text.substr(std::min(text.find_first_not_of("<[(- "), text.size()));
  return inner.starts_with("...") || inner.starts_with(". . .") || inner.starts_with("…") ||
         inner.starts_with("⋮") || inner.starts_with("snip") || text.ends_with("[...]\n") ||
         has(text, "omitted") || has(text, "more ranks");
}

/// What is known of a run's table.
struct PerfTable {
  std::size_t block = 4;  ///< Columns for each placement.
  double to_microseconds = 1;
  std::optional<bool> has_root = {};  ///< With no heading, the first row shows it.
  bool has_begun = false;
  bool counts_wrong = true;
  bool is_host_time = false;
  bool is_in_place_only = false;
  std::vector<std::string> first_case = {};  ///< The fields that name it, if there is no heading.
  bool has_both_placements = false;
  bool is_last_row_whole = false;
  bool has_deviations = false;
};

class NcclTestsReader final : public LogReader {
 public:
  explicit NcclTestsReader(Import& import) : import_(import) {}

  int opening(const LogLine& line) const override {
    const std::string_view text = line.text;
    if (line.may_be_row()) return opens_bare_table(text) ? kRow : 0;
    if (text.starts_with("nccl-tests version") || text.starts_with("rccl-tests version"))
      return has(text, "ccl-library=") ? kVersion : 0;
    if (text.starts_with("Collective test starting")) return kProgram;
    if (text.starts_with("nThread") && has(text, "nGpus")) return kParameters;
    if (text == "Using devices") return kDevices;
    const bool is_heading = (text.starts_with("size") || text.starts_with("bytes")) &&
                            has(text, "algbw") && has(text, "busbw") && has(text, "type") &&
                            !has(text, "dtype");
    return is_heading ? kHeading : 0;
  }

  LoggedRun& begin_run() override {
    hosts_.clear();
    table_ = {};
    has_header_ = has_footer_ = false;
    return run_.emplace(import_).logged();
  }

  void take(const LogLine& line, int place) override {
    const std::string_view text = line.text;
    if (place > 0) take_opening(text, place);
    if (text.starts_with("Out of bounds values")) return take_footer(text);
    if (text.starts_with("Avg bus bandwidth") && has(text, "FAILED")) run_->note_low_bandwidth();
    if (has_footer_) return;
    if (run_->logged().results.empty()) take_version(text);
    if (!table_.has_begun || text.starts_with("Rank")) return take_header(line);
    if (!line.may_be_row()) return;
    for (const std::string_view level : {"NCCL INFO", "NCCL WARN", ": Test "}) {
      if (has(text, level)) return take_fields(before_message(text.substr(0, text.find(level))));
    }
    take_fields(text);
  }

  bool has_footer() const override { return has_footer_; }

  std::string end_run() override {
    flush();
    if (has_footer_ || (run_->lacks_heading && !import_.has_all_hints())) return "";
    if (has_header_ || !table_.is_last_row_whole) return "has no 'Out of bounds values' line";
    run_->logged().warnings.emplace(kExcerptWarning);
    // Only the footer says whether a deviation is too large.
    for (Result& result : run_->logged().results) {
      if (table_.has_deviations && result.status == Status::kPass)
        result.status = Status::kUnchecked;
    }
    return "";
  }

 private:
  enum Place { kVersion = 1, kProgram, kParameters, kDevices, kHeading, kRow };

  /// With no heading, nothing else parts one run's rows from the next's.
  bool opens_bare_table(std::string_view text) const {
    if (run_ && !has_footer_ && !run_->lacks_heading) return false;
    const LineWords words = words_of(text);
    if (!starts_row(words) || words.size() < 4) return false;
    if (!run_ || has_footer_) return dtype_named(words[2]).has_value();
    return !table_.first_case.empty() && words.size() > table_.first_case.size() &&
           std::equal(table_.first_case.begin(), table_.first_case.end(), words.begin());
  }

  void take_opening(std::string_view text, int place) {
    has_header_ |= place < kHeading;
    if (place == kVersion) {
      if (text.starts_with("rccl")) run_->set_rccl();
      if (const std::uint64_t code = count_after(text, "ccl-library=", 0)) run_->set_version(code);
    } else if (place == kProgram) {
      run_->set_program(words_of(text).back());
    } else if (place == kParameters) {
      run_->iters = count_after(
          text.substr(std::min(text.find("warmup iters:"), text.size() - 8) + 8), "iters:", 0);
      run_->aggregated = count_after(text, "agg iters:", 1);
      run_->graph_launches = count_after(text, "graph:", 0);
      run_->offset = count_after(text, "unalign:", 0);
    } else if (place == kHeading) {
      take_heading(words_of(text));
    } else if (place == kRow) {
      run_->lacks_heading = table_.has_begun = true;
    }
  }

  void take_heading(const LineWords& words) {
    const auto has_column = [&](std::string_view name) {
      return std::ranges::count(words, name) > 0;
    };
    table_.has_begun = true;
    table_.has_root = has_column("root");
    table_.counts_wrong = has_column("#wrong") || has_column("wrong");
    table_.is_host_time = has_column("cputime");
    table_.to_microseconds = has_column("res") ? 1000 : 1;
    table_.block = has_column("i_min") ? 8 : 4;
  }

  /// "NCCL version 2.28.9+cuda13.0" or "RCCL version : 2.22.3-HEAD:4d5e6f7".
  void take_version(std::string_view text) {
    const std::size_t at = text.find("CCL version");
    if (at == std::string_view::npos || at == 0) return;
    const std::string_view name = text.substr(at - 1, 4);
    const std::string_view before = trim(text.substr(0, at - 1));
    if (!before.empty() && !before.ends_with("NCCL INFO")) return;
    std::string_view number = text.substr(at + 11);
    number.remove_prefix(std::min(number.find_first_not_of(" \t:"), number.size()));
    number = number.substr(0, number.find_first_not_of("0123456789."));
    if (number.empty()) return;
    if (name == "RCCL") run_->set_rccl();
    run_->logged().setup.transport_version = std::string(name) + " " + std::string(number);
  }

  void take_header(const LogLine& line) {
    const std::string_view text = line.text;
    if (text.starts_with("Blocking Enabled")) run_->logged().setup.timing = "isolated";
    if (text.starts_with("rccl-tests")) run_->set_rccl();
    if (text == "in-place") table_.is_in_place_only = true;
    if (!text.starts_with("Rank")) {
      if (!hosts_.empty() && !has(text, "NCCL ") && is_elision(line))
        run_->is_rank_list_shortened = true;
      return;
    }
    const LineWords words = words_of(text);
    const std::optional<std::uint64_t> rank = count_in(after(words, "Rank"));
    const std::string host(after(words, "on"));
    if (!rank || host.empty() || after(words, "device").empty()) return;
    hosts_.insert(host.substr(0, host.find('.')));
    const std::string_view device = has(text, "]") ? trim(text.substr(text.find(']') + 1)) : "";
    run_->add_rank(*rank, count_in(after(words, "Group")).value_or(0),
                   {.host = host, .device = std::string(device)});
  }

  void take_footer(std::string_view text) {
    flush();
    if (has_footer_)
      import_.refuse(
          "holds the mixed output of separate runs, as when mpirun starts a build without MPI");
    const bool has_failed = has(text, "FAILED") || count_after(text, ":", 0) > 0;
    if (has_failed) run_->note_failed_checks();
    has_footer_ = has_failed || has(text, "OK");
  }

  /// A row is printed in pieces, and a message that starts "host:pid:thread" can come between them.
  std::string_view before_message(std::string_view start) const {
    if (const std::size_t stamp = start.find('['); stamp < start.find(':'))
      return start.substr(0, stamp);
    return without_host(start.substr(0, start.find(':')));
  }

  std::string_view without_host(std::string_view text) const {
    const std::size_t word = text.rfind(' ') + 1;
    for (std::size_t at = word; at < text.size() && at < word + 16; ++at) {
      if (hosts_.contains(text.substr(at))) return text.substr(0, at);
    }
    for (const std::string_view field :
         {"sum", "prod", "min", "max", "avg", "mulsum", "none", "N/A"}) {
      if (word > 0 && text.substr(word).starts_with(field))
        return text.substr(0, word + field.size());
    }
    return word == 0 ? "" : text.substr(0, text.find_first_not_of("-0123456789", word));
  }

  void take_fields(std::string_view text) {
    const LineWords words = words_of(text);
    if (starts_row(words)) {
      flush();
    } else if (pending_.empty() || words.size() < 4 || !number_in(words[0]) ||
               !number_in(words[2])) {
      return;
    }
    pending_.insert(pending_.end(), words.begin(), words.end());
    if (pending_.size() >= 3 + 2 * table_.block) flush();
  }

  std::optional<NcclTestsRun::LoggedTime> timing_at(std::span<const std::string> words,
                                                    std::size_t at) {
    if (at + 4 > words.size()) return std::nullopt;
    const auto time = number_in(words[at]);
    const auto busbw = number_in(words[at + 2]);
    if (!time || !busbw) return std::nullopt;
    NcclTestsRun::LoggedTime timing{*time * table_.to_microseconds, *busbw};
    // Another process's message may follow with no space, so only the start is the check's.
    const std::string& check = words[at + 3];
    if (check.starts_with('N')) return timing;
    // The older column is a deviation, not a count, and the footer judges it.
    const bool is_deviation = !table_.counts_wrong || has(check.substr(0, 3), "e-");
    table_.has_deviations |= is_deviation && !check.starts_with('0');
    timing.is_wrong = is_deviation ? check.ends_with('*') : !check.starts_with('0');
    return timing;
  }

  /// From the number of figures in a row, which come in fours after any root.
  void infer_columns(std::span<const std::string> fields) {
    const auto figures = std::ranges::find_if(fields,
                                              [](const std::string& field) {
                                                return field != "-1" && field != "N/A" &&
                                                       !field.ends_with('*') && !number_in(field);
                                              }) -
                         fields.begin();
    table_.has_root = figures % 4 == 1 || (figures > 0 && fields.front() == "-1");
    table_.block = figures >= 16 ? 8 : 4;
  }

  void flush() {
    const std::vector<std::string> words = std::exchange(pending_, {});
    if (words.empty()) return;
    NcclTestsRun::Row row{*count_in(words[0]), *count_in(words[1]), words[2]};
    std::size_t at = 3;
    if (at < words.size() && is_name(words[at])) row.op = words[at++];
    if (!table_.has_root) infer_columns(std::span(words).subspan(at));
    if (at < words.size() && *table_.has_root)
      row.root = static_cast<int>(std::min(count_in(words[at++]).value_or(0), kMostLoggedRanks));
    // Small sizes may all be rounded to 0.
    if (run_->lacks_heading && table_.first_case.empty() && row.bytes > 0)
      table_.first_case.assign(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(at));
    auto out = timing_at(words, at);
    auto in = timing_at(words, at + table_.block);
    table_.has_both_placements |= in.has_value();
    table_.is_last_row_whole =
        out && (in || (!table_.has_both_placements && words.size() == at + table_.block));
    // The two words that `-S` adds.
    if (in && words.size() >= at + 2 * table_.block + 2 && has(words.back(), ":"))
      run_->logged().note_date(words[words.size() - 2] + " " + words.back());
    if (table_.is_host_time) return import_.drop("that give only the time to queue a call");
    if (table_.is_in_place_only) std::swap(out, in);
    run_->add(row, out, in);
  }

  Import& import_;
  std::optional<NcclTestsRun> run_;
  std::set<std::string, std::less<>> hosts_;
  std::vector<std::string> pending_;  ///< The fields of a row so far.
  PerfTable table_;
  bool has_header_ = false;
  bool has_footer_ = false;
};

}  // namespace

std::unique_ptr<LogReader> nccl_tests_reader(Import& import) {
  return std::make_unique<NcclTestsReader>(import);
}

}  // namespace collbench
