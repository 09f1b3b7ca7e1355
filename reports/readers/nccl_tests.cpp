#include "reports/readers/nccl_tests.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"
#include "kernels/elements/data_type.h"

namespace collbench {

NcclTestsRun::NcclTestsRun(Import& import)
    : import_(import),
      run_(import.begin_run({.imported_from = "nccl-tests",
                             .transport = "nccl",
                             .device = "cuda",
                             .timing = "pipelined"})) {}

void NcclTestsRun::set_program(std::string_view program) {
  program = program.substr(program.rfind('/') + 1);
  const std::size_t suffix = program.find("_perf");
  collective_ = collective_named(program.substr(0, suffix));
  if (!collective_ && suffix != std::string_view::npos) unknown_program_ = quote(program);
}

void NcclTestsRun::set_version(std::uint64_t code) {
  const std::uint64_t major = code < 10000 ? 1000 : 10000;
  run_.setup.transport_version =
      fmt::format("{} {}.{}.{}", run_.setup.imported_from == "rccl-tests" ? "RCCL" : "NCCL",
                  code / major, code % major / 100, code % 100);
}

void NcclTestsRun::add_rank(std::uint64_t rank, std::uint64_t group, const RankInfo& info) {
  if (rank >= kMostLoggedRanks) import_.refuse(fmt::format("has over {} ranks", kMostLoggedRanks));
  if (ranks_.try_emplace(rank, info).second) groups_[group].push_back(static_cast<int>(rank));
}

void NcclTestsRun::settle_ranks() {
  Setup& setup = run_.setup;
  const int least = ranks_.empty() ? rank_count : static_cast<int>(ranks_.rbegin()->first) + 1;
  const bool is_whole = ranks_.empty() || (!is_rank_list_shortened && std::ssize(ranks_) == least);
  if (!is_whole && groups_.size() > 1) import_.refuse("lists only some of the ranks of its groups");
  setup.world_size = import_.ranks(is_whole ? least : 0);
  if (setup.world_size < least)
    import_.refuse(
        fmt::format("lists rank {}, so --ranks {} is too few", least - 1, setup.world_size));
  if (is_whole) {
    for (auto& [rank, info] : ranks_) setup.ranks.push_back(std::move(info));
  }
  std::vector<std::vector<int>> groups;
  for (const auto& [number, ranks] : groups_) groups.push_back(ranks);
  group_label_ = groups.size() > 1 ? group_qualifiers(groups, setup.world_size) : Qualifiers{};
}

void NcclTestsRun::add(const Row& row, const std::optional<LoggedTime>& out,
                       const std::optional<LoggedTime>& in) {
  const auto drop = [&](const std::string& why) {
    if ((out && out->is_wrong == true) || (in && in->is_wrong == true))
      run_.fail({Verdict::kWrong, "the log reports wrong values in a row " + why});
    import_.drop(why);
  };
  if (lacks_heading && !import_.has_all_hints())
    return drop("with no heading (give --collective and --ranks)");
  if (!unknown_program_.empty())
    return drop("of " + unknown_program_ + ", which collbench does not run");
  if (row.bytes == 0) return drop("of size 0");
  const auto fp8 = row.type == "fp8_e4m3" || row.type == "fp8_e5m2";
  const std::optional<std::string> dtype = dtype_named(fp8 ? row.type.substr(4) : row.type);
  if (!dtype) return drop("of an unknown type");
  if (!out && !in) return drop("with no time of a whole call");
  if (!group_label_) settle_ranks();
  LoggedCase item{.collective = import_.collective(collective_),
                  .dtype = *dtype,
                  .op = row.op.empty()       ? "sum"
                        : row.op == "mulsum" ? "premulsum"
                                             : row.op,
                  .bytes = row.bytes,
                  .root = row.root,
                  .members = groups_.size() > 1 ? static_cast<int>(groups_.begin()->second.size())
                                                : run_.setup.world_size,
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
    import_.add(run_, item);
  }
}

void NcclTestsRun::note_failed_checks() {
  run_.fail({Verdict::kWrong, "the log's footer counts values out of bounds"});
}

void NcclTestsRun::note_low_bandwidth() {
  run_.fail(
      {Verdict::kSlow, "the log's footer says that the mean busbw is under NCCL_TESTS_MIN_BW"});
}

}  // namespace collbench
