// The Intel MPI Benchmarks. A table on fewer than all ranks is a case with replica groups.

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "base/text.h"
#include "reports/readers/log_reader.h"

namespace collbench {
namespace {

/// What the lines above a table say of it.
struct ImbTable {
  std::string name = {};
  std::optional<Collective> collective = {};
  std::vector<std::vector<int>> groups = {};  ///< As listed. A very long list has gaps.
  std::uint64_t group_count = 1;
  std::uint64_t members = 0;
  std::uint64_t waiting = 0;
  std::vector<std::string> columns = {};
  std::optional<Qualifiers> qualifiers = {};

  std::string key() const { return name + " " + std::to_string(members); }
};

class ImbReader final : public LogReader {
 public:
  explicit ImbReader(Import& import) : import_(import) {}

  int opening(const LogLine& line) const override {
    if (is_banner(line.text)) return kBanner;
    if (run_ == nullptr || has_footer_) return is_title(line.text) ? kTitle : 0;
    // Of tables that were cut out of their runs, one that comes again is from another run.
    const bool may_open = !has_banner_ && is_heading(line.text);
    return may_open && (seen_.empty() || seen_.contains(table_.key())) ? kHeading : 0;
  }

  LoggedRun& begin_run() override {
    has_banner_ = has_footer_ = has_rows_ = is_row_cut_ = false;
    seen_.clear();
    // A run that opens with a heading goes on with the last table, but must settle its own ranks.
    table_.qualifiers.reset();
    run_ = &import_.begin_run(
        {.imported_from = "IMB", .transport = "mpi", .device = "cpu", .timing = "pipelined"});
    return *run_;
  }

  void take(const LogLine& line, int place) override {
    const std::string_view text = line.text;
    if (place == kBanner) return take_banner(text);
    if (text.starts_with("!!!!") && has(text, "FAILED"))
      return run_->fail({Verdict::kWrong, "the log says " + quote(text)});
    if (text.starts_with("Error ") && has(text, ",size =")) return take_error(text);
    if (has_footer_ || line.is_aside || text.empty()) return;
    if (text.starts_with("All processes entering MPI_Finalize")) {
      has_footer_ = true;
    } else if (is_title(text)) {
      take_title(words_of(text).back());
    } else if (is_heading(text)) {
      take_heading(words_of(text));
    } else if (table_.columns.empty()) {
      take_comment(text);
    } else if (line.may_be_row()) {
      take_row(text);
    }
  }

  bool has_footer() const override { return has_footer_; }

  std::string end_run() override {
    flush();
    // A title alone is more likely a job script's comment.
    if (has_footer_ || (!has_banner_ && seen_.empty())) return "";
    if (has_banner_ || !has_rows_ || is_row_cut_)
      return "does not end with 'All processes entering MPI_Finalize'";
    run_->warnings.emplace(kExcerptWarning);
    return "";
  }

 private:
  enum Place { kBanner = 1, kTitle, kHeading };

  static bool is_banner(std::string_view text) {
    return text.starts_with("Intel") && has(text, "MPI Benchmark") && has(text, " part");
  }

  static bool is_title(std::string_view text) {
    return text.starts_with("Benchmarking ") && (words_of(text).size() == 2 || text.ends_with(')'));
  }

  static bool is_heading(std::string_view text) {
    return has(text, "repetitions") && has(text, "sec");
  }

  void take_banner(std::string_view text) {
    has_banner_ = true;
    if (has(text, "(GPU)")) run_->setup.device = "gpu";
    is_before_2019_ = std::ranges::any_of(words_of(text), [](auto word) {
      return number_in(word.substr(0, 4)).value_or(9999) < 2019 && word.size() > 2;
    });
  }

  /// "Error Allreduce,size = 2048,sample #0". The row that follows may still say 0.00 defects.
  void take_error(std::string_view text) {
    run_->fail({Verdict::kWrong, "the log says " + quote(text)});
    const std::string_view size = text.substr(text.find('=') + 1);
    wrong_size_ = count_in(trim(size.substr(0, size.find(','))));
  }

  void take_title(std::string_view name) {
    flush();
    table_ = {.name = std::string(name)};
    if (name.starts_with("Multi-")) name.remove_prefix(6);
    table_.collective = collective_named(name);
    wrong_size_.reset();
  }

  void take_heading(const LineWords& words) {
    flush();
    table_.columns.clear();
    for (const std::string_view word : words)
      table_.columns.emplace_back(word.substr(word.starts_with('#') ? 1 : 0));
    seen_.insert(table_.key());
  }

  void take_comment(std::string_view text) {
    const LineWords words = words_of(text.substr(text.starts_with('(') ? 1 : 0));
    const auto count_at = [&](std::size_t at) {
      const std::string_view word = at < words.size() ? words[at] : "";
      return std::min(count_in(word.substr(0, word.find(';'))).value_or(0), kMostLoggedRanks);
    };
    if (text.starts_with("Date ")) {
      run_->note_date(text.substr(text.find(':') + 1));
    } else if (text.starts_with("MPI_Datatype") && words.back().starts_with("MPI_")) {
      (has(text, "reductions") ? reduced_type_ : moved_type_) =
          dtype_named(words.back().substr(4)).value_or("");
    } else if (text.starts_with("processes =")) {
      table_.members = count_at(2);
    } else if (has(text, " groups of ")) {
      table_.group_count = count_at(0);
      table_.members = count_at(3);
    } else if (has(text, "additional process")) {
      table_.waiting = count_at(0);
    } else {
      take_group(text);
    }
  }

  /// A long group goes on over further lines.
  void take_group(std::string_view text) {
    if (text.starts_with("Group") && has(text, ":")) {
      table_.groups.emplace_back();
      text.remove_prefix(text.find(':') + 1);
    }
    for (const std::string_view word : words_of(text)) {
      const std::optional<std::uint64_t> rank = count_in(word);
      if (!rank || table_.groups.empty() || *rank >= kMostLoggedRanks) break;
      table_.groups.back().push_back(static_cast<int>(*rank));
    }
  }

  /// Settles the ranks at a table's first row.
  const Qualifiers& qualifiers() {
    if (table_.qualifiers) return *table_.qualifiers;
    const std::uint64_t stated = table_.group_count * table_.members + table_.waiting;
    if (stated > kMostLoggedRanks) import_.refuse("has a table of too many ranks");
    const int world = run_->setup.world_size = import_.ranks(static_cast<int>(stated));
    if (table_.groups.empty() && table_.waiting > 0) {
      std::vector<int>& group = table_.groups.emplace_back(table_.members);
      std::iota(group.begin(), group.end(), 0);
    }
    Qualifiers& own = table_.qualifiers.emplace();
    if (!table_.groups.empty()) own = group_qualifiers(table_.groups, world);
    if (traits_of(*table_.collective).ragged) own.emplace_back("skew", "0");
    // A default run times both of MPI's calls for this collective.
    constexpr std::string_view kBlock = "_block";
    if (std::string plain = table_.key();
        table_.name.ends_with(kBlock) &&
        seen_.contains(plain.erase(plain.rfind(kBlock), kBlock.size())))
      own.emplace_back("call", "block");
    return own;
  }

  void take_row(std::string_view text) {
    const LineWords words = words_of(text);
    if (!count_in(words.front())) return;
    const std::vector<std::string>& columns = table_.columns;
    const auto field = [&](std::string_view name) {
      const std::size_t column = std::ranges::find(columns, name) - columns.begin();
      return column < std::min(words.size(), columns.size()) ? words[column] : "";
    };
    has_rows_ = true;
    for (const char* const cause : {"out-of-mem", "time-out", "int-overflow"}) {
      if (has(text, cause)) return import_.drop(std::string("marked ") + cause);
    }
    std::optional<bool> is_wrong;
    if (const std::string_view defects = field("defects"); !defects.empty())
      is_wrong = number_in(defects) != 0.0;
    const std::optional<Collective> collective = table_.collective;
    const std::string& dtype =
        collective && traits_of(*collective).reduces ? reduced_type_ : moved_type_;
    if (!collective || dtype.empty()) {
      if (is_wrong == true) run_->fail({Verdict::kWrong, table_.name + " has defects"});
      return import_.drop("of a benchmark or type that collbench does not run");
    }
    const std::string_view time = field("t_avg[usec]");
    is_row_cut_ = words.size() < columns.size() || !has_two_decimals(time);
    if (!number_in(time) || words.size() < columns.size())
      return import_.drop("with too few columns");
    LoggedCase item{.collective = *collective,
                    .dtype = dtype,
                    .bytes = count_in(field("bytes")).value_or(0),
                    .is_for_each_rank = !is_before_2019_ || !table_.name.ends_with("_scatter"),
                    .in_place = collective == Collective::kBroadcast,
                    .qualifiers = qualifiers(),
                    .time_us = *number_in(time),
                    .min_us = number_in(field("t_min[usec]")),
                    .max_us = number_in(field("t_max[usec]")),
                    .calls = count_in(field("repetitions")).value_or(0),
                    .is_wrong = is_wrong};
    item.members = table_.members > 0 ? static_cast<int>(table_.members) : run_->setup.world_size;
    const std::optional<std::uint64_t> group = count_in(field("Group"));
    if (!group || *group <= last_group_ || (pending_ && pending_->bytes != item.bytes)) flush();
    last_group_ = group.value_or(0);
    take_case(std::move(item), group);
  }

  /// With `-multi 1` each group has a row, and the slowest stands for the case.
  void take_case(LoggedCase item, std::optional<std::uint64_t> group) {
    if (group && *group < table_.groups.size())
      pending_groups_.push_back(
          {table_.groups[*group], item.time_us, item.min_us, item.max_us, item.is_wrong});
    const bool is_wrong = item.is_wrong == true || wrong_size_ == item.bytes ||
                          (pending_ && pending_->is_wrong == true);
    if (!pending_ || item.time_us > pending_->time_us) pending_ = std::move(item);
    if (is_wrong) pending_->is_wrong = true;
  }

  void flush() {
    if (!pending_) return;
    pending_->groups = std::exchange(pending_groups_, {});
    import_.add(*run_, *pending_);
    pending_.reset();
  }

  Import& import_;
  LoggedRun* run_ = nullptr;
  ImbTable table_;
  std::set<std::string> seen_;  ///< The keys of the run's tables.
  std::optional<LoggedCase> pending_;
  std::vector<LoggedGroup> pending_groups_;
  std::uint64_t last_group_ = 0;
  std::optional<std::uint64_t> wrong_size_;
  std::string moved_type_ = "uint8";
  std::string reduced_type_ = "float32";
  bool is_before_2019_ = false;
  bool has_banner_ = false;
  bool has_footer_ = false;
  bool has_rows_ = false;
  bool is_row_cut_ = false;
};

}  // namespace

std::unique_ptr<LogReader> imb_reader(Import& import) {
  return std::make_unique<ImbReader>(import);
}

}  // namespace collbench
