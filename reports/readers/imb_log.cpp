// The Intel MPI Benchmarks. A table on fewer than all ranks is a case with replica groups.

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "reports/readers/import.h"

namespace collbench {
namespace {

class ImbReader final : public LogReader {
 public:
  explicit ImbReader(Import& import) : import_(import) {}

  bool begins(std::string_view line) const override {
    return is_banner(line) || line.starts_with("# Benchmarking ");
  }

  void take(std::string_view line) override {
    const LineWords words = words_of(line);
    if (is_banner(line)) return begin_run(words);
    if (line.starts_with("# Benchmarking ")) return take_title(words.back());
    if (!is_open_) return;
    if (line.starts_with("# All processes entering MPI_Finalize")) {
      is_open_ = false;
    } else if (std::ranges::count(words, "#repetitions") > 0) {
      columns_.assign(words.begin(), words.end());
    } else if (words.front() == "#") {
      take_comment(line, words);
    } else if (!columns_.empty() && count_in(words.front())) {
      take_row(line, words);
    }
  }

  void end() override {
    if (is_open_)
      import_.refuse("is cut short: it does not end with 'All processes entering MPI_Finalize'");
  }

 private:
  static bool is_banner(std::string_view line) {
    return line.starts_with('#') && has(line, "Intel") && has(line, "MPI Benchmark");
  }

  void begin_run(const LineWords& banner) {
    if (is_open_) import_.run().failure = {Verdict::kError, "the log does not reach MPI_Finalize"};
    import_.begin_run(
        {.imported_from = "IMB", .transport = "mpi", .device = "cpu", .timing = "pipelined"});
    is_open_ = true;
    is_before_2019_ = std::ranges::any_of(banner, [](auto word) {
      return number_in(word.substr(0, 4)).value_or(9999) < 2019 && word.size() > 2;
    });
    moved_type_ = "uint8";
    reduced_type_ = "float32";
    columns_.clear();
  }

  void take_title(std::string_view name) {
    if (!is_open_) begin_run({});
    if (name.starts_with("Multi-")) name.remove_prefix(6);
    collective_ = collective_named(name);
    is_whole_size_ = is_before_2019_ && name == "Reduce_scatter";
    groups_.clear();
    listed_ = waiting_ = 0;
    columns_.clear();
  }

  void take_comment(std::string_view line, const LineWords& words) {
    if (line.starts_with("# MPI_Datatype") && words.back().starts_with("MPI_"))
      (has(line, "reductions") ? reduced_type_ : moved_type_) =
          dtype_named(words.back().substr(4)).value_or("");
    if (line.starts_with("# #processes")) {
      groups_.assign(1, std::vector<int>(listed_ = std::min(count_in(words.back()).value_or(0),
                                                            kMostLoggedRanks)));
      std::iota(groups_.front().begin(), groups_.front().end(), 0);
    }
    if (has(line, "additional process") && words.size() > 2)
      waiting_ = std::min(count_in(words[1] == "(" ? words[2] : words[1].substr(1)).value_or(0),
                          kMostLoggedRanks);
    const bool opens_group =
        line.starts_with("# Group") && line.find(':') != std::string_view::npos;
    if (opens_group && groups_.size() < kMostLoggedRanks) groups_.emplace_back();
    // A long group goes on over further lines.
    for (const std::string_view word :
         words_of(line.substr(opens_group ? line.find(':') + 1 : 1))) {
      const std::optional<std::uint64_t> rank = count_in(word);
      if (!rank || groups_.empty() || !columns_.empty() || *rank >= kMostLoggedRanks ||
          ++listed_ > kMostLoggedRanks)
        break;
      groups_.back().push_back(static_cast<int>(*rank));
    }
  }

  void take_row(std::string_view line, const LineWords& words) {
    const auto field = [&](std::string_view name) {
      const std::size_t column = std::ranges::find(columns_, name) - columns_.begin();
      return column < std::min(words.size(), columns_.size()) ? words[column] : "";
    };
    for (const char* const cause : {"out-of-mem", "time-out", "int-overflow"}) {
      if (has(line, cause)) return import_.drop(std::string("marked ") + cause);
    }
    const std::optional<double> time = number_in(field("t_avg[usec]"));
    const std::string& dtype =
        collective_ && traits_of(*collective_).reduces ? reduced_type_ : moved_type_;
    if (!collective_ || dtype.empty())
      return import_.drop("of a benchmark or type that collbench does not run");
    if (!time || words.size() < columns_.size()) return import_.drop("with too few columns");
    const int world = import_.ranks(static_cast<int>(listed_ + waiting_));
    import_.run().setup.world_size = world;
    const bool has_groups = !groups_.empty() && !groups_.front().empty();
    LoggedCase item{.collective = *collective_,
                    .dtype = dtype,
                    .bytes = count_in(field("#bytes")).value_or(0),
                    .is_for_each_rank = !is_whole_size_,
                    .in_place = collective_ == Collective::kBroadcast,
                    .members = has_groups ? static_cast<int>(groups_.front().size()) : world,
                    .qualifiers = has_groups ? group_qualifiers(groups_, world) : Qualifiers{},
                    .time_us = *time,
                    .min_us = number_in(field("t_min[usec]")),
                    .max_us = number_in(field("t_max[usec]")),
                    .calls = count_in(field("#repetitions")).value_or(0)};
    if (traits_of(*collective_).ragged) item.qualifiers.emplace_back("skew", "0");
    if (const std::string_view defects = field("defects"); !defects.empty())
      item.is_wrong = number_in(defects) != 0.0;
    import_.add(item);
  }

  Import& import_;
  std::vector<std::string> columns_;
  std::vector<std::vector<int>> groups_;
  std::optional<Collective> collective_;
  std::string moved_type_;
  std::string reduced_type_;
  std::uint64_t listed_ = 0;
  std::uint64_t waiting_ = 0;
  bool is_open_ = false;
  bool is_before_2019_ = false;
  bool is_whole_size_ = false;
};

}  // namespace

std::unique_ptr<LogReader> imb_reader(Import& import) {
  return std::make_unique<ImbReader>(import);
}

}  // namespace collbench
