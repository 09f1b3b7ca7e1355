#include "reports/readers/nccl_tests.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "kernels/elements/data_type.h"
#include "reports/records/json_text.h"

namespace collbench {
namespace {

std::optional<NcclTestsRun::LoggedTime> timing_from(const Json& row, const char* key) {
  const Json placement = row.value(key, Json());
  if (!placement.contains("time") || !placement["time"].is_number()) return std::nullopt;
  const Json wrong = placement.value("nwrong", Json());
  const Json busbw = placement.value("bus_bw", Json());
  return NcclTestsRun::LoggedTime{placement["time"], busbw.is_number() ? busbw.get<double>() : 0,
                                  wrong.is_null() ? std::nullopt : std::optional(wrong != 0)};
}

void read_json_config(const Json& config, NcclTestsRun& run, Setup& setup) {
  run.iters = config.value("iterations", 0U);
  run.aggregated = config.value("aggregated_iterations", 1U);
  run.graph_launches = config.value("graph", 0U);
  if (config.value("blocking_collectives", Json()) == "true") setup.timing = "isolated";
  // It lists one GPU for each process.
  const std::uint64_t each = std::min(
      std::uint64_t{config.value("nthreads", 1U)} * config.value("ngpus", 1U), kMostLoggedRanks);
  for (const Json& device : config.value("devices", Json::array())) {
    for (std::uint64_t own = 0; own < each; ++own) {
      run.add_rank(setup.ranks.size(), device.value("group", 0U),
                   {.host = device.value("hostname", ""),
                    .device = std::string(trim(device.value("device_info", "")))});
    }
  }
}

}  // namespace

NcclTestsRun::NcclTestsRun(Import& import) : import_(import) {
  import.begin_run({.imported_from = "nccl-tests",
                    .transport = "nccl",
                    .device = "cuda",
                    .timing = "pipelined"});
}

void NcclTestsRun::set_program(std::string_view program) {
  program = program.substr(program.rfind('/') + 1);
  const std::size_t suffix = program.find("_perf");
  collective_ = collective_named(program.substr(0, suffix));
  if (!collective_ && suffix != std::string_view::npos) unknown_program_ = quote(program);
}

void NcclTestsRun::set_version(std::uint64_t code) {
  const std::uint64_t major = code < 10000 ? 1000 : 10000;
  import_.run().setup.transport_version =
      fmt::format("NCCL {}.{}.{}", code / major, code % major / 100, code % 100);
}

void NcclTestsRun::add_rank(std::uint64_t rank, std::uint64_t group, RankInfo info) {
  std::vector<RankInfo>& ranks = import_.run().setup.ranks;
  if (rank >= kMostLoggedRanks) import_.refuse(fmt::format("has over {} ranks", kMostLoggedRanks));
  if (rank < ranks.size() && !ranks[rank].host.empty()) return;
  ranks.resize(std::max<std::size_t>(ranks.size(), rank + 1));
  ranks[rank] = std::move(info);
  groups_[group].push_back(static_cast<int>(rank));
}

void NcclTestsRun::add(const Row& row, const std::optional<LoggedTime>& out,
                       const std::optional<LoggedTime>& in) {
  if (!unknown_program_.empty())
    return import_.drop("of " + unknown_program_ + ", which collbench does not run");
  if (row.bytes == 0) return import_.drop("of size 0");
  const auto fp8 = row.type == "fp8_e4m3" || row.type == "fp8_e5m2";
  const std::optional<std::string> dtype = dtype_named(fp8 ? row.type.substr(4) : row.type);
  if (!dtype) return import_.drop("of an unknown type");
  if (!out && !in) return import_.drop("with no time of a whole call");
  Setup& setup = import_.run().setup;
  setup.world_size = import_.ranks(static_cast<int>(setup.ranks.size()));
  if (!group_label_) {
    std::vector<std::vector<int>> groups;
    for (const auto& [number, ranks] : groups_) groups.push_back(ranks);
    group_label_ = groups.size() > 1 ? group_qualifiers(groups, setup.world_size) : Qualifiers{};
  }
  LoggedCase item{.collective = import_.collective(collective_),
                  .dtype = *dtype,
                  .op = row.op.empty()       ? "sum"
                        : row.op == "mulsum" ? "premulsum"
                                             : row.op,
                  .bytes = row.bytes,
                  .root = row.root,
                  .members = groups_.size() > 1 ? static_cast<int>(groups_.begin()->second.size())
                                                : setup.world_size,
                  .qualifiers = *group_label_,
                  .calls = iters};
  const Traits& traits = traits_of(item.collective);
  if (traits.reduces && row.op == "none")
    import_.refuse(fmt::format("has no operator, so it is not of {}", name_of(item.collective)));
  item.is_for_each_rank =
      !traits.ragged && row.bytes == row.count * size_of(parse_value<DataType>(*dtype));
  if (offset > 0) item.qualifiers.emplace_back("offset", std::to_string(offset));
  if (aggregated > 1) item.qualifiers.emplace_back("aggregate", std::to_string(aggregated));
  if (graph_launches > 0) item.qualifiers.emplace_back("graph", "yes");
  for (const bool in_place : {false, true}) {
    const std::optional<LoggedTime>& timing = in_place ? in : out;
    if (!timing) continue;
    item.in_place = in_place;
    item.time_us = timing->time_us;
    item.busbw_gb_s = timing->busbw_gb_s;
    item.is_wrong = timing->is_wrong;
    import_.add(item);
  }
}

void NcclTestsRun::note_failed_checks() {
  import_.run().failure = {Verdict::kWrong, "the log's footer counts values out of bounds"};
}

void read_nccl_tests_json(const Json& document, Import& import) try {
  if (document.value("version", 1) > 3)
    import.refuse("is in a version of nccl-tests' JSON that needs a newer collbench");
  NcclTestsRun run(import);
  Setup& setup = import.run().setup;
  setup.command = document.value("args", std::vector<std::string>{});
  if (!setup.command.empty()) run.set_program(setup.command.front());
  run.set_version(document.at("nccl_version"));
  read_json_config(document.at("config"), run, setup);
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
    import.run().failure = {Verdict::kError, "nccl-tests ended before its footer"};
  } else if (document["out_of_bounds"].value("count", 0) != 0) {
    run.note_failed_checks();
  }
} catch (const Json::exception& error) {
  import.refuse(fmt::format("is not as nccl-tests writes it: {:.200}", error.what()));
}

}  // namespace collbench
