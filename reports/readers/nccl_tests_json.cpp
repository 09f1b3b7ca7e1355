#include "reports/readers/nccl_tests_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/text.h"
#include "reports/readers/nccl_tests.h"
#include "reports/records/json_text.h"

namespace collbench {
namespace {

constexpr int kNewestNcclTestsJson = 4;
constexpr std::size_t kLargestRcclTestsJson = std::size_t{256} << 20;

std::optional<NcclTestsRun::LoggedTime> timing_from(const Json& row, const char* key) {
  const Json placement = row.value(key, Json());
  if (!placement.contains("time") || !placement["time"].is_number()) return std::nullopt;
  const Json wrong = placement.value("nwrong", Json());
  const Json busbw = placement.value("bus_bw", Json());
  return NcclTestsRun::LoggedTime{placement["time"], busbw.is_number() ? busbw.get<double>() : 0,
                                  wrong.is_null() ? std::nullopt : std::optional(wrong != 0)};
}

void read_json_config(const Json& config, NcclTestsRun& run) {
  run.iters = config.value("iterations", 0U);
  run.aggregated = config.value("aggregated_iterations", 1U);
  run.graph_launches = config.value("graph", 0U);
  if (config.value("blocking_collectives", Json()) == "true")
    run.logged().setup.timing = "isolated";
  // It lists one GPU for each process.
  const std::uint64_t each = std::min(
      std::uint64_t{config.value("nthreads", 1U)} * config.value("ngpus", 1U), kMostLoggedRanks);
  std::uint64_t rank = 0;
  for (const Json& device : config.value("devices", Json::array())) {
    for (std::uint64_t own = 0; own < each; ++own) {
      run.add_rank(rank++, device.value("group", 0U),
                   {.host = device.value("hostname", ""),
                    .device = std::string(trim(device.value("device_info", "")))});
    }
  }
}

/// nccl-tests writes its booleans as text, and "unchecked" where it had no limit.
bool is_not_okay(const Json& document, const char* key) {
  if (!document.contains(key)) return false;
  const Json okay = document[key].value("okay", Json());
  return okay == "false" || okay == false;
}

/// Turns rccl-tests' records into runs. They have no footer, and files of them may have been
/// joined.
class RcclRecords {
 public:
  explicit RcclRecords(Import& import) : import_(import) {}

  void take(const Json& record) {
    const std::string name = record.at("name");
    NcclTestsRun::Row row{
        .bytes = record.at("size"), .type = record.at("type"), .op = record.value("redop", "")};
    const bool in_place = record.at("inPlace") != 0;
    // `ranks` counts processes.
    const std::uint64_t ranks = std::uint64_t{record.value("ranks", 1U)} *
                                record.value("gpusPerRank", record.value("gpus", 1U));
    if (ranks == 0 || ranks > kMostLoggedRanks)
      import_.refuse(fmt::format("has a record of {} ranks", ranks));
    const std::string key = fmt::format("{} {} {} {} {}", record.value("numCycle", 0), row.bytes,
                                        row.type, row.op, in_place);
    if (!run_ || name != name_ || run_->rank_count != static_cast<int>(ranks) ||
        (row.bytes > 0 && seen_.contains(key)))
      begin_run(name, static_cast<int>(ranks));
    seen_.insert(key);
    NcclTestsRun::LoggedTime time{record.at("time"), record.at("busBw")};
    if (const Json& wrong = record.at("wrong"); wrong != "N/A")
      time.is_wrong = wrong != "0" && wrong != 0;
    run_->add(row, in_place ? std::nullopt : std::optional(time),
              in_place ? std::optional(time) : std::nullopt);
  }

 private:
  void begin_run(const std::string& name, int ranks) {
    run_.emplace(import_);
    run_->set_rccl();
    run_->set_program(name + "_perf");
    run_->rank_count = ranks;
    name_ = name;
    seen_.clear();
  }

  Import& import_;
  std::optional<NcclTestsRun> run_;
  std::string name_;
  std::set<std::string> seen_;
};

}  // namespace

void read_nccl_tests_json(const Json& document, Import& import) try {
  NcclTestsRun run(import);
  LoggedRun& logged = run.logged();
  // Each version so far has only added keys.
  if (const int version = document.value("version", 1); version > kNewestNcclTestsJson) {
    logged.warnings.insert(fmt::format("read version {} of nccl-tests' JSON as version {}", version,
                                       kNewestNcclTestsJson));
  }
  logged.note_date(document.value("start_time", ""));
  Setup& setup = logged.setup;
  setup.command = document.value("args", std::vector<std::string>{});
  if (!setup.command.empty()) run.set_program(setup.command.front());
  run.set_version(document.at("nccl_version"));
  read_json_config(document.at("config"), run);
  for (const Json& row : document.value("results", Json::array())) {
    const Json root = row.value("root", Json());
    run.add(
        {row.at("size"), row.value("count", std::uint64_t{0}), row.at("type"),
         row.value("redop", ""),
         static_cast<int>(
             count_in(trim(root.is_string() ? root.get<std::string>() : root.dump())).value_or(0) %
             kMostLoggedRanks)},
        timing_from(row, "out_of_place"), timing_from(row, "in_place"));
  }
  if (!document.contains("out_of_bounds")) {
    logged.fail({Verdict::kError, "nccl-tests ended before its footer"});
  } else if (document["out_of_bounds"].value("count", 0) != 0 ||
             is_not_okay(document, "out_of_bounds")) {
    run.note_failed_checks();
  }
  // Releases before 2.17.9 misspell the key.
  if (is_not_okay(document, "average_bus_bandwidth") ||
      is_not_okay(document, "average_bus_bandwidith"))
    run.note_low_bandwidth();
} catch (const Json::exception& error) {
  import.refuse(fmt::format("is not as nccl-tests writes it: {:.200}", error.what()));
}

bool starts_as_rccl_tests_json(std::string_view start) {
  start = start.substr(0, 1024);
  return has(start, "\"inPlace\"") && !has(start, "\"schema\"");
}

void read_rccl_tests_json(TextFile& file, Import& import) try {
  std::istringstream text(file.rest(kLargestRcclTestsJson));
  RcclRecords records(import);
  while (!(text >> std::ws).eof()) {
    Json value;
    text >> value;
    if (!value.is_array()) {
      records.take(value);
      continue;
    }
    for (const Json& record : value) records.take(record);
  }
} catch (const Json::exception& error) {
  const std::string_view message = error.what();
  if (has(message, "end of input") || has(message, "missing closing quote"))
    import.refuse("is cut short");
  import.refuse(fmt::format("is not as rccl-tests writes it: {}", message.substr(0, 200)));
}

}  // namespace collbench
