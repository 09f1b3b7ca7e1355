// The OSU micro-benchmarks' collectives.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "reports/readers/import.h"

namespace collbench {
namespace {

/// Names are set apart by two spaces or more, as some hold one.
std::vector<std::string> columns_in(std::string_view line) {
  std::vector<std::string> columns;
  for (line = trim(line.substr(1)); !line.empty(); line = trim(line.substr(columns.back().size())))
    columns.emplace_back(line.substr(0, std::min(line.find("  "), line.find('\t'))));
  return columns;
}

class OsuReader final : public LogReader {
 public:
  explicit OsuReader(Import& import) : import_(import) {}

  bool begins(std::string_view line) const override {
    return line.starts_with("# OSU ") || is_startup(line);
  }

  void take(std::string_view line) override {
    const LineWords words = words_of(line);
    if (is_startup(line)) {
      // Intel MPI lists its ranks as it starts.
      const auto rank = words.size() >= 6 && count_in(words[3]) ? count_in(words[2]) : std::nullopt;
      if (rank && *rank < 1 << 20) listed_ranks_ = static_cast<int>(*rank) + 1;
    } else if (line.starts_with("# OSU ")) {
      take_title(line, words);
    } else if (line.starts_with("# Datatype: MPI_")) {
      dtype_ = dtype_named(line.substr(16, line.find('.') - 16)).value_or("");
    } else if (line.starts_with("# Size") || line.starts_with("# Avg Latency") ||
               line.starts_with("# Overall(")) {
      if (has_title_) columns_ = columns_in(line);
    } else if (line.starts_with("DATA VALIDATION ERROR") && has_title_) {
      import_.run().failure = {Verdict::kWrong, "the log reports a data validation error"};
    } else if (has_title_ && is_launchers_failure(line)) {
      if (!import_.run().failure)
        import_.run().failure = {Verdict::kError, "the log says " + quote(line)};
    } else if (!columns_.empty() && number_in(words.front()) &&
               (words.size() == 1 || number_in(words[1]))) {
      take_row(words);
    } else if (line.starts_with('#') && has(line, "  ")) {
      columns_.clear();
      is_in_other_table_ = true;
    } else if (is_in_other_table_ && words.size() > 1 && number_in(words[0]) &&
               number_in(words[1])) {
      import_.drop("under a heading that is not OSU's");
    }
  }

  void end() override {
    columns_.clear();
    has_title_ = false;
  }

 private:
  static bool is_startup(std::string_view line) { return line.starts_with("MPI startup():"); }

  static bool is_launchers_failure(std::string_view line) {
    constexpr std::array kPhrases = {"exited on signal", "non-zero status", "MPI_ABORT",
                                     "BAD TERMINATION", "srun: error"};
    return std::ranges::any_of(kPhrases, [&](auto phrase) { return has(line, phrase); });
  }

  void take_title(std::string_view line, const LineWords& words) {
    import_.begin_run(
        {.imported_from = "OSU",
         .transport = has(line, "NCCL") ? "nccl" : "mpi",
         .device = has(line, "CUDA") || has(line, "ROCM") || has(line, "NCCL") ? "cuda" : "cpu",
         .world_size = std::exchange(listed_ranks_, 0),
         .timing = "isolated"});
    overlaps_ = has(line, "Non-blocking");
    const std::size_t name = overlaps_ ? 4 : 3;
    collective_ = name < words.size() ? collective_named(words[name]) : std::nullopt;
    dtype_ = collective_ && traits_of(*collective_).reduces ? "float32" : "int8";
    columns_.clear();
    has_title_ = true;
  }

  void take_row(const LineWords& words) {
    const auto field = [&](std::string_view name) {
      const std::size_t column =
          std::ranges::find_if(columns_, [&](auto& own) { return own.starts_with(name); }) -
          columns_.begin();
      return column < std::min(words.size(), columns_.size()) ? words[column] : "";
    };
    if (!collective_ || dtype_.empty())
      return import_.drop("of a benchmark or type that collbench does not run");
    const std::string_view time = field(overlaps_ ? "Overall" : "Avg Latency");
    // With no footer, only a row's own form shows that it is whole.
    const bool is_cut = words.size() < columns_.size() || time.size() < 4 ||
                        time.find_first_of(".,") > time.size() - 3;
    if (is_cut || !number_in(time))
      import_.refuse("has a row that is cut short or damaged: " + quote(words.front()));
    Setup& setup = import_.run().setup;
    setup.world_size = import_.ranks(setup.world_size);
    const Traits& traits = traits_of(*collective_);
    LoggedCase item{.collective = *collective_,
                    .dtype = dtype_,
                    .bytes = count_in(field("Size")).value_or(0),
                    .is_for_each_rank = !traits.reduces,
                    .in_place = collective_ == Collective::kBroadcast,
                    .members = setup.world_size,
                    .time_us = *number_in(time),
                    .min_us = number_in(field("Min Latency")),
                    .max_us = number_in(field("Max Latency")),
                    .calls = count_in(field("Iterations")).value_or(0)};
    if (traits.ragged) item.qualifiers.emplace_back("skew", "0");
    // Its time includes computing, so it must not meet a plain call's.
    if (overlaps_) item.qualifiers.emplace_back("overlap", "compute");
    if (const std::string_view check = field("Validation"); !check.empty())
      item.is_wrong = check != "Pass";
    import_.add(item);
  }

  Import& import_;
  std::vector<std::string> columns_;
  std::optional<Collective> collective_;
  std::string dtype_;
  int listed_ranks_ = 0;
  bool overlaps_ = false;
  bool has_title_ = false;
  bool is_in_other_table_ = false;
};

}  // namespace

std::unique_ptr<LogReader> osu_reader(Import& import) {
  return std::make_unique<OsuReader>(import);
}

}  // namespace collbench
