// The text of nccl-tests and rccl-tests, from 2017 on. The heading says which columns there are.

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"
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

class NcclTestsReader final : public LogReader {
 public:
  explicit NcclTestsReader(Import& import) : import_(import) {}

  bool begins(std::string_view line) const override {
    return opening_of(line) > 0 || is_heading(line);
  }

  void take(std::string_view line) override {
    for (const std::string_view level : {" NCCL INFO", " NCCL WARN"}) {
      if (has(line, level)) return take_fields(before_message(line.substr(0, line.find(level))));
    }
    if (const int opening = opening_of(line); opening > 0) return take_opening(line, opening);
    if (is_heading(line)) return take_heading(words_of(line));
    if (!run_) return;
    if (has(line, "Out of bounds values")) return take_footer(line);
    if (has_ended_) return;
    if (line.starts_with('#')) return take_comment(line);
    if (line.starts_with("rccl-tests")) import_.run().setup.imported_from = "rccl-tests";
    if (line.starts_with("NCCL version "))
      import_.run().setup.transport_version =
          "NCCL " + std::string(line.substr(13, line.find('+') - 13));
    if (has(line, "Test ") && (has(line, " failure") || has(line, "Test timeout")))
      return take_failure(line);
    take_fields(line);
  }

  void end() override {
    flush();
    if (run_ && !has_ended_ && !import_.run().failure)
      import_.refuse("is cut short: its last run has no 'Out of bounds values' line");
    run_.reset();
  }

 private:
  /// The lines that may open a run, numbered in their order; 0 for any other.
  static int opening_of(std::string_view line) {
    if (line.starts_with("# nccl-tests version") || line.starts_with("# rccl-tests version"))
      return 1;
    if (line.starts_with("# Collective test starting")) return 2;
    if (line.starts_with("# nThread") || line.starts_with("nThread")) return 3;
    return line.starts_with("# Using devices") ? 4 : 0;
  }

  static bool is_heading(std::string_view line) {
    return line.starts_with('#') && has(line, "algbw") && has(line, " busbw") &&
           has(line, " type") && !has(line, "dtype");
  }

  void begin_run() {
    flush();
    if (run_ && !has_ended_ && !import_.run().failure)
      import_.run().failure = {Verdict::kError, "the log has no footer"};
    run_.emplace(import_);
    hosts_.clear();
    has_ended_ = false;
    block_ = 0;
  }

  void take_opening(std::string_view line, int opening) {
    if (!run_ || opening <= opening_) begin_run();
    opening_ = opening;
    if (const std::uint64_t code = count_after(line, "nccl-library=", 0)) run_->set_version(code);
    if (opening == 2) run_->set_program(words_of(line).back());
    if (opening != 3) return;
    run_->iters = count_after(
        line.substr(std::min(line.find("warmup iters:"), line.size() - 8) + 8), "iters:", 0);
    run_->aggregated = count_after(line, "agg iters:", 1);
    run_->graph_launches = count_after(line, "graph:", 0);
    run_->offset = count_after(line, "unalign:", 0);
  }

  void take_heading(const LineWords& words) {
    if (!run_ || has_ended_) begin_run();
    opening_ = 5;
    const auto has_column = [&](std::string_view name) {
      return std::ranges::count(words, name) > 0;
    };
    has_root_ = has_column("root");
    counts_wrong_ = has_column("#wrong");
    is_host_time_ = has_column("cputime");
    to_microseconds_ = has_column("res") ? 1000 : 1;
    block_ = has_column("i_min") ? 8 : 4;
  }

  void take_comment(std::string_view line) {
    if (line.starts_with("# Blocking Enabled")) import_.run().setup.timing = "isolated";
    const LineWords words = words_of(line);
    const std::optional<std::uint64_t> rank = count_in(after(words, "Rank"));
    const std::string host(after(words, "on"));
    if (!rank || host.empty() || !has(line, "] ")) return;
    hosts_.insert(host.substr(0, host.find('.')));
    run_->add_rank(*rank, count_in(after(words, "Group")).value_or(0),
                   {.host = host, .device = std::string(trim(line.substr(line.find("] ") + 2)))});
  }

  void take_footer(std::string_view line) {
    flush();
    if (std::exchange(has_ended_, true))
      import_.refuse(
          "holds the mixed output of separate runs, as when mpirun starts a build without MPI");
    if (has(line, "FAILED") || count_after(line, ":", 0) > 0) run_->note_failed_checks();
  }

  void take_failure(std::string_view line) {
    take_fields(without_host(line.substr(0, line.find(':'))));
    if (!import_.run().failure)
      import_.run().failure = {has(line, "Test timeout") ? Verdict::kTimeout : Verdict::kError,
                               "the log says " + quote(line.substr(line.find("Test ")))};
  }

  /// A row is printed in pieces, and a message that starts "host:pid:thread" can come between them.
  std::string_view before_message(std::string_view start) const {
    if (start.empty() ||
        (pending_.empty() && std::isdigit(static_cast<unsigned char>(start.front())) == 0))
      return {};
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
    text = trim(text);
    if (!run_ || has_ended_ || block_ == 0 || text.empty() ||
        std::isdigit(static_cast<unsigned char>(text.front())) == 0)
      return;
    const LineWords words = words_of(text);
    const bool starts_row =
        words.size() >= 3 && count_in(words[0]) && count_in(words[1]) && is_name(words[2]);
    if (starts_row) flush();
    if (!starts_row &&
        (pending_.empty() || words.size() < 4 || !number_in(words[0]) || !number_in(words[2])))
      return;
    pending_.insert(pending_.end(), words.begin(), words.end());
    if (pending_.size() >= 3 + 2 * block_) flush();
  }

  std::optional<NcclTestsRun::LoggedTime> timing_at(const std::vector<std::string>& words,
                                                    std::size_t at) const {
    if (at + 4 > words.size()) return std::nullopt;
    const auto time = number_in(words[at]);
    const auto busbw = number_in(words[at + 2]);
    if (!time || !busbw) return std::nullopt;
    // The older column is a deviation, not a count, and the footer judges it.
    const std::string& check = words[at + 3];
    NcclTestsRun::LoggedTime timing{*time * to_microseconds_, *busbw};
    if (check != "N/A")
      timing.is_wrong = counts_wrong_ ? number_in(check).value_or(1) > 0 : check.ends_with('*');
    return timing;
  }

  void flush() {
    const std::vector<std::string> words = std::exchange(pending_, {});
    if (words.empty()) return;
    if (is_host_time_) return import_.drop("that give only the time to queue a call");
    NcclTestsRun::Row row{*count_in(words[0]), *count_in(words[1]), words[2]};
    std::size_t at = 3;
    if (at < words.size() && is_name(words[at])) row.op = words[at++];
    if (at < words.size() && has_root_)
      row.root =
          static_cast<int>(std::min<std::uint64_t>(count_in(words[at++]).value_or(0), 1 << 20));
    run_->add(row, timing_at(words, at), timing_at(words, at + block_));
  }

  Import& import_;
  std::optional<NcclTestsRun> run_;
  std::set<std::string, std::less<>> hosts_;
  std::vector<std::string> pending_;  ///< The fields of a row so far.
  int opening_ = 0;
  std::size_t block_ = 0;  ///< Columns for each placement; 0 before the heading.
  double to_microseconds_ = 1;
  bool has_root_ = false;
  bool counts_wrong_ = false;
  bool is_host_time_ = false;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<LogReader> nccl_tests_reader(Import& import) {
  return std::make_unique<NcclTestsReader>(import);
}

}  // namespace collbench
