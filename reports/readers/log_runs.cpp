#include "reports/readers/log_runs.h"

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <utility>

#include "base/text.h"
#include "reports/readers/log_failures.h"
#include "reports/readers/log_reader.h"

namespace collbench {
namespace {

constexpr std::array kLogReaders = {nccl_tests_reader, osu_reader, imb_reader};
constexpr int kMostPrefixWords = 12;

/// The lines from one source. There are several where pdsh or kubectl mixes hosts' own runs.
struct LogStream {
  explicit LogStream(Import& import) {
    std::ranges::transform(kLogReaders, readers.begin(), [&](auto make) { return make(import); });
  }

  LogReader& reader() const { return *readers.at(tool); }

  std::array<std::unique_ptr<LogReader>, kLogReaders.size()> readers;
  std::size_t tool = 0;
  LoggedRun* run = nullptr;
  int first_place = 0;  ///< Of its opening lines, as is `place`.
  int place = 0;
  int source_parts = 0;
  std::string date_above;
};

struct LogOpening {
  std::size_t tool = 0;
  int place = 0;
};

class RunSplitter {
 public:
  explicit RunSplitter(Import& import) : import_(import), latest_(&streams_.emplace_back(import)) {}

  void take(LogLine line) {
    const std::optional<LogOpening> opening = find_opening(line);
    LogStream* stream = &stream_for(line);
    if (opening) stream = &take_opening(*stream, line, *opening);
    take_surroundings(line);
    if (const std::optional<LoggedFailure> failure = failure_in(line)) {
      // A run can die before its first line.
      if (stream->run == nullptr && unbegun_ == nullptr) unbegun_ = &import_.begin_run({});
      LoggedRun& run = stream->run != nullptr ? *stream->run : *unbegun_;
      if (!failure->is_exit_status || !run.failure) run.fail(failure->interruption);
    }
    if (stream->run == nullptr) return;
    // "pos: 0" and "elapsed: 1.50" are not rows behind a host's name.
    line.is_aside = line.source_parts > stream->source_parts;
    stream->reader().take(line, opening ? opening->place : 0);
  }

  void finish() {
    for (LogStream& stream : streams_) end_run(stream, &stream == latest_);
  }

 private:
  /// The stream with the longest source that starts the line's. Other ranks' and the launcher's
  /// lines have none, and belong to the latest.
  LogStream& stream_for(const LogLine& line) const {
    if (sources_.size() < 2) return *latest_;
    for (std::string_view source = line.source; !source.empty();) {
      if (const auto found = sources_.find(source); found != sources_.end()) return *found->second;
      source.remove_suffix(1);
      source = source.substr(0, source.rfind('\n') + 1);
    }
    return *latest_;
  }

  std::optional<LogOpening> opening_at_start(const LogLine& line) const {
    const LogStream& stream = stream_for(line);
    for (std::size_t tool = 0; tool < stream.readers.size(); ++tool) {
      if (const int place = stream.readers.at(tool)->opening(line); place > 0)
        return LogOpening{tool, place};
    }
    return std::nullopt;
  }

  /// Any words before the `#` of a tool's opening line are a prefix, and so are as many words of
  /// the lines that follow. This takes them off the line.
  std::optional<LogOpening> find_opening(LogLine& line) {
    if (const std::optional<LogOpening> opening = opening_at_start(line)) {
      prefix_words_ = 0;
      return opening;
    }
    if (!line.is_comment && has(line.text, "#")) {
      LogLine rest = line;
      int words = 0;
      for (; words < kMostPrefixWords && !rest.is_comment; ++words)
        rest = without_first_word(std::move(rest));
      if (rest.is_comment && opening_at_start(rest)) prefix_words_ = words;
    }
    if (prefix_words_ == 0) return std::nullopt;
    for (int word = 0; word < prefix_words_ && !line.is_comment; ++word)
      line = without_first_word(std::move(line));
    return opening_at_start(line);
  }

  LogStream& take_opening(LogStream& found, const LogLine& line, LogOpening opening) {
    const bool starts_over =
        found.run == nullptr || opening.tool != found.tool || opening.place <= found.first_place;
    LogStream& stream = starts_over ? fresh_stream(line.source) : found;
    if (starts_over) stream.first_place = opening.place;
    if (starts_over || opening.place <= stream.place || stream.reader().has_footer()) {
      end_run(stream, false);
      stream.tool = opening.tool;
      stream.run = &stream.reader().begin_run();
      stream.run->note_date(line.stamp);
      stream.run->setup.world_size = std::exchange(launched_ranks_, 0);
      stream.date_above = date_above_;
    }
    stream.place = opening.place;
    stream.source_parts = line.source_parts;
    return stream;
  }

  /// Ends what the source printed before. A run with no source follows all earlier ones.
  LogStream& fresh_stream(const std::string& source) {
    if (source.empty()) {
      for (LogStream& stream : streams_) end_run(stream, false);
      streams_.clear();
      sources_.clear();
    }
    LogStream*& stream = sources_[source];
    if (stream != nullptr) end_run(*stream, false);
    if (stream != nullptr && stream == latest_) streams_.pop_back();
    stream = latest_ = &streams_.emplace_back(import_);
    return *stream;
  }

  void end_run(LogStream& stream, bool ends_file) {
    if (stream.run == nullptr) return;
    const std::string lack = stream.reader().end_run();
    LoggedRun& run = *std::exchange(stream.run, nullptr);
    run.note_date(stream.date_above);
    if (lack.empty() || run.failure) return;
    // Where the file ends, it may be the copy that broke off and not the run.
    if (ends_file && std::ranges::count(run.results, Status::kWrong, &Result::status) == 0)
      import_.refuse("is cut short: a run " + lack);
    run.fail({Verdict::kError, "a run " + lack});
  }

  /// What a job script's `date` and Intel MPI's list of ranks say of the run that follows.
  void take_surroundings(const LogLine& line) {
    if (!line.may_be_row() && line.whole.size() < 48 && has(line.whole, ":") &&
        !date_in(line.whole).empty())
      date_above_ = line.whole;
    if (!line.text.starts_with("MPI startup():")) return;
    const LineWords words = words_of(line.text);
    const auto rank = words.size() >= 6 && count_in(words[3]) ? count_in(words[2]) : std::nullopt;
    if (rank && *rank < kMostLoggedRanks) launched_ranks_ = static_cast<int>(*rank) + 1;
  }

  Import& import_;
  std::list<LogStream> streams_;
  std::map<std::string, LogStream*, std::less<>> sources_;
  LogStream* latest_;  ///< The last of `streams_`.
  LoggedRun* unbegun_ = nullptr;
  std::string date_above_;
  int launched_ranks_ = 0;
  int prefix_words_ = 0;
};

}  // namespace

void read_log(TextFile& file, Import& import) {
  RunSplitter splitter(import);
  LogLines lines(file);
  while (std::optional<LogLine> line = lines.next()) {
    if (!line->whole.empty()) splitter.take(std::move(*line));
  }
  splitter.finish();
}

}  // namespace collbench
