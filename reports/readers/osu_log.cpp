// The OSU micro-benchmarks' collectives. They print no footer.

#include <algorithm>
#include <cctype>

#include "base/names.h"
#include "base/text.h"
#include "reports/readers/log_reader.h"

namespace collbench {
namespace {

/// A name may be several words, and a paste may have lost the wider gaps between names.
std::vector<std::string> columns_in(const LineWords& words) {
  std::vector<std::string> columns;
  bool is_whole = true;
  for (const std::string_view word : words) {
    (is_whole ? columns.emplace_back() : columns.back().append(" ")).append(word);
    is_whole = word.ends_with(')') || word == "Size" || word == "Iterations" ||
               word == "Validation" || word == "Errors";
  }
  return columns;
}

std::string in_small_letters(std::string_view word) {
  std::string small(word);
  for (char& c : small) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return small;
}

class OsuReader final : public LogReader {
 public:
  explicit OsuReader(Import& import) : import_(import) {}

  int opening(const LogLine& line) const override {
    const std::string_view text = line.text;
    if (text.starts_with("OSU ") && (text.ends_with(" Test") || has(text, " Test v")))
      return kTitle;
    if (text.starts_with("Datatype: MPI_")) return kDatatype;
    const bool may_be_heading =
        text.starts_with("Size") || text.starts_with("Avg") || text.starts_with("Overall(");
    return may_be_heading && (has(text, "Avg Latency(") || has(text, "Overall(")) ? kHeading : 0;
  }

  /// A further table under one title keeps what the title said.
  LoggedRun& begin_run() override {
    columns_.clear();
    cut_row_.reset();
    has_rows_ = false;
    run_ = &import_.begin_run(setup_);
    return *run_;
  }

  void take(const LogLine& line, int place) override {
    if (place == kTitle) {
      take_title(words_of(line.text));
    } else if (place == kDatatype) {
      const std::string_view name = line.text.substr(line.text.find('_') + 1);
      dtype_ = dtype_named(name.substr(0, name.find('.'))).value_or("");
    } else if (place == kHeading) {
      columns_ = columns_in(words_of(line.text));
    } else if (line.may_be_row()) {
      const LineWords words = words_of(line.text);
      if (number_in(words[0]) && (words.size() == 1 || number_in(words[1]))) take_row(words);
    } else if ((line.is_comment && has(line.text, "  ")) || line.text.starts_with("Size ")) {
      columns_.clear();
    }
  }

  bool has_footer() const override { return false; }

  std::string end_run() override {
    if (cut_row_) return "has a row that is cut short or damaged: " + quote(*cut_row_);
    return collective_ && !has_rows_ ? "has a title and no rows" : "";
  }

 private:
  enum Place { kTitle = 1, kDatatype, kHeading };

  /// "OSU MPI-CUDA Non-blocking Allreduce Latency Test v7.4", where `-CUDA` is the buffers' kind.
  void take_title(const LineWords& words) {
    const std::string library = in_small_letters(words[1].substr(0, words[1].find('-')));
    const std::string buffers =
        in_small_letters(words[1].substr(std::min(library.size() + 1, words[1].size())));
    const bool is_nccl = library == "nccl" || library == "rccl";
    setup_.transport = is_nccl ? "nccl" : library;
    setup_.device = is_nccl || buffers == "rocm" ? "cuda" : buffers.empty() ? "cpu" : buffers;
    setup_.world_size = run_->setup.world_size;
    run_->setup.transport = setup_.transport;
    run_->setup.device = setup_.device;
    const std::size_t name = words.size() > 3 && same_name(words[2], "non-blocking") ? 3 : 2;
    collective_ = name < words.size() ? collective_named(words[name]) : std::nullopt;
    is_persistent_ = std::ranges::any_of(words, [](auto w) { return same_name(w, "persistent"); });
    has_title_ = true;
  }

  void take_row(const LineWords& words) {
    const auto field = [&](std::string_view name) {
      const std::size_t column =
          std::ranges::find_if(columns_, [&](auto& own) { return own.starts_with(name); }) -
          columns_.begin();
      return column < std::min(words.size(), columns_.size()) ? words[column] : "";
    };
    const bool is_unknown = (has_title_ && !collective_) || dtype_ == "";
    if (columns_.empty() || is_unknown) {
      has_rows_ |= is_unknown;
      if (words.size() == 1) return;
      return import_.drop(is_unknown ? "of a benchmark or type that collbench does not run"
                                     : "under a heading that is not OSU's");
    }
    const bool overlaps = !field("Overall").empty();
    const std::string_view time = field(overlaps ? "Overall" : "Avg Latency");
    // With no footer, only a row's own form shows that it is whole.
    const std::string_view check = field("Validation");
    if (words.size() < columns_.size() || !has_two_decimals(time) ||
        (!check.empty() && check.size() < 4)) {
      cut_row_ = words.front();
      return;
    }
    has_rows_ = true;
    if (!has_title_) run_->warnings.emplace("a table has no title, so it is taken for MPI on CPUs");
    const Collective collective = import_.collective(collective_);
    const Traits& traits = traits_of(collective);
    run_->setup.world_size = import_.ranks(setup_.world_size);
    LoggedCase item{.collective = collective,
                    .dtype = dtype_.value_or(traits.reduces ? "float32" : "int8"),
                    .bytes = count_in(field("Size")).value_or(0),
                    .is_for_each_rank = !traits.reduces,
                    .in_place = collective == Collective::kBroadcast,
                    .members = run_->setup.world_size,
                    .time_us = *number_in(time),
                    .min_us = number_in(field("Min Latency")),
                    .max_us = number_in(field("Max Latency")),
                    .calls = count_in(field("Iterations")).value_or(0)};
    if (traits.ragged) item.qualifiers.emplace_back("skew", "0");
    // These times are of other work than a plain call's, so they must not meet one.
    if (overlaps) item.qualifiers.emplace_back("overlap", "compute");
    if (is_persistent_) item.qualifiers.emplace_back("persistent", "yes");
    if (const std::optional<std::uint64_t> sent = count_in(field("Transmit Size"))) {
      item.qualifiers.emplace_back("derived_extent", std::to_string(item.bytes));
      item.bytes = *sent;
    }
    if (!check.empty()) item.is_wrong = !check.starts_with("Pass");
    if (const auto errors = number_in(field("Errors"))) item.is_wrong = *errors > 0;
    import_.add(*run_, item);
    // A barrier has one row, so a number that a script prints next is not another.
    if (!traits.has_data()) columns_.clear();
  }

  Import& import_;
  LoggedRun* run_ = nullptr;
  Setup setup_{.imported_from = "OSU", .transport = "mpi", .device = "cpu", .timing = "isolated"};
  std::vector<std::string> columns_;
  std::optional<Collective> collective_;
  std::optional<std::string> dtype_;  ///< If it is stated; empty text for an unknown one.
  std::optional<std::string> cut_row_;
  bool is_persistent_ = false;
  bool has_title_ = false;
  bool has_rows_ = false;
};

}  // namespace

std::unique_ptr<LogReader> osu_reader(Import& import) {
  return std::make_unique<OsuReader>(import);
}

}  // namespace collbench
