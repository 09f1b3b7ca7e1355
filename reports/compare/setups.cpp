#include "reports/compare/setups.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/errors.h"
#include "base/names.h"
#include "base/text.h"
#include "reports/records/step_time.h"

namespace collbench {
namespace {

using AspectValues = std::map<std::string, std::string>;

using KnownLaunches = std::vector<const Report*>;

/// A launch that failed before it had a result may not have known its set-up, and has no times.
KnownLaunches with_known_setup(std::span<const Report> launches) {
  KnownLaunches known;
  for (const Report& launch : launches) {
    if (!launch.results.empty() || launch.verdict <= Verdict::kUnchecked || !is_sweep(launch))
      known.push_back(&launch);
  }
  return known;
}

/// With every value that any of the launches has.
AspectValues merged_aspects(const KnownLaunches& launches) {
  std::map<std::string, std::set<std::string>> seen;
  std::map<std::string, std::size_t> holders;
  for (const Report* const launch : launches) {
    for (const auto& [name, value] : lesser_aspects(launch->setup)) {
      if (value.empty()) continue;
      seen[name].insert(value);
      ++holders[name];
    }
  }
  AspectValues values;
  for (auto& [name, own] : seen) {
    if (holders[name] < launches.size()) own.insert("none");
    values[name] = own.size() > 3 ? fmt::format("{} and {} others", *own.begin(), own.size() - 1)
                                  : fmt::format("{}", fmt::join(own, " or "));
  }
  return values;
}

std::string option_or(const Report& report, const std::string& name, const char* usual) {
  const auto found = report.setup.options.find(name);
  return found == report.setup.options.end() ? usual : found->second;
}

class SetupMatcher {
 public:
  SetupMatcher(const Report& first, const std::set<Aspect>& allowed)
      : first_(first), allowed_(allowed) {}

  void take(const Report& report) {
    const Setup& a = first_.setup;
    const Setup& b = report.setup;
    if (b.shared_gpu)
      throw UsageError(report.source + " is of ranks that shared a GPU, so its times mean nothing");
    if (!is_sweep(report))
      throw UsageError(report.source +
                       " is of a comparison, a history, a soak or a health check, not of a sweep");
    match(Aspect::kRanks, "the number of ranks", {&first_, std::to_string(a.world_size)},
          {&report, std::to_string(b.world_size)});
    match(Aspect::kTransport, "the transport", {&first_, a.transport}, {&report, b.transport});
    match(Aspect::kDevice, "the device", {&first_, a.device}, {&report, b.device});
    match(Aspect::kTiming, "the timing", {&first_, a.timing}, {&report, b.timing});
    const auto workload_of = [](const Setup& setup) {
      const std::string changes = adaptation_text(setup);
      return changes.empty() ? "in full" : changes;
    };
    match(Aspect::kWorkload, "the workload", {&first_, workload_of(a)}, {&report, workload_of(b)});
    // Other tools' logs do not say how they took a time.
    if (b.imported_from.empty()) {
      if (first_native_ == nullptr) first_native_ = &report;
      match_option("combine", "slowest", report);
      // A CPU has only the one clock.
      if (b.device != "cpu") match_option("clock", "device", report);
    }
    for (const Result& result : report.results) {
      if (result.calls_per_sample == 0) continue;
      const Value own{&report, std::to_string(result.calls_per_sample)};
      match(Aspect::kCalls, "the calls in a sample of " + result.id,
            calls_.try_emplace(result.id, own).first->second, own);
    }
  }

  std::vector<std::string> notes() && { return std::move(notes_); }

 private:
  struct Value {
    const Report* report;
    std::string text;
  };

  void match(Aspect aspect, const std::string& what, const Value& a, const Value& b) {
    if (a.text == b.text) return;
    if (!allowed_.contains(aspect)) {
      throw UsageError("{} is {} in {} but {} in {}; to compare them anyway, give --allow {}", what,
                       a.text, a.report->source, b.text, b.report->source, name_of(aspect));
    }
    // The calls differ case by case, and one note stands for them all.
    if (noted_.insert(aspect == Aspect::kCalls ? "calls" : what).second)
      notes_.push_back(fmt::format("{}: {} against {}", what, a.text, b.text));
  }

  void match_option(const std::string& name, const char* usual, const Report& report) {
    match(Aspect::kTiming, "--" + name, {first_native_, option_or(*first_native_, name, usual)},
          {&report, option_or(report, name, usual)});
  }

  const Report& first_;
  const Report* first_native_ = nullptr;
  const std::set<Aspect>& allowed_;
  std::map<std::string_view, Value> calls_;
  std::set<std::string> noted_;
  std::vector<std::string> notes_;
};

}  // namespace

AspectValues lesser_aspects(const Setup& setup) {
  const std::set<std::string> hosts = hosts_of(setup);
  AspectValues values = setup.settings;
  for (const auto& [name, value] : setup.options) {
    if (name != "combine" && name != "clock") values["--" + name] = value;
  }
  values.insert({{"the NVIDIA driver", setup.nvidia_driver},
                 {"the tool", tool_of(setup)},
                 {"the library", setup.transport_version},
                 {"the library's file", setup.transport_library},
                 {"the hardware", setup.ranks.empty() ? "" : setup.ranks.front().device},
                 {"the number of hosts", hosts.empty() ? "" : std::to_string(hosts.size())},
                 {"the first host", hosts.empty() ? "" : *hosts.begin()},
                 {"the CUDA driver", setup.cuda_driver},
                 {"checking", setup.checked ? "all" : "none"},
                 {"--inject", setup.injection}});
  return values;
}

UnlikeAspects unlike_aspects(const Setup& setup) {
  std::string timing = setup.timing;
  for (const auto& [name, value] : setup.options) {
    // A CPU has only the one clock.
    if (name == "combine" || (name == "clock" && setup.device != "cpu"))
      timing += fmt::format(" --{} {}", name, value);
  }
  const std::string changes = adaptation_text(setup);
  return {counted(setup.world_size, "rank"), setup.transport, setup.device, timing,
          changes.empty() ? "" : "a workload " + changes};
}

std::string unlike_aspects_text(const Setup& setup) {
  std::string text;
  for (const std::string& aspect : unlike_aspects(setup))
    text += text.empty() || aspect.empty() ? aspect : ", " + aspect;
  return text;
}

std::uint64_t nominal_bytes(const Result& result, const Setup& setup) {
  // nccl-tests rounds each member's block down to 16 bytes, which is the most that any tool takes.
  const std::uint64_t short_by = (1024 - result.bytes % 1024) % 1024;
  const std::uint64_t most = std::min<std::uint64_t>(16ULL * setup.world_size, result.bytes / 16);
  return short_by < most ? result.bytes + short_by : result.bytes;
}

std::vector<std::string> differences_between(std::span<const Report> baseline,
                                             std::span<const Report> candidate,
                                             const std::set<Aspect>& allowed) {
  const std::array sides = {with_known_setup(baseline), with_known_setup(candidate)};
  if (sides[0].empty() || sides[1].empty()) return {};
  SetupMatcher matcher(*sides[0].front(), allowed);
  for (const KnownLaunches& side : sides) {
    for (const Report* const report : side) matcher.take(*report);
  }
  std::vector<std::string> notes = std::move(matcher).notes();
  AspectValues before = merged_aspects(sides[0]);
  AspectValues after = merged_aspects(sides[1]);
  for (const auto& [name, value] : after) before.try_emplace(name);
  const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
  for (const auto& [name, value] : before) {
    if (value != after[name])
      notes.push_back(fmt::format("{}: {} against {}", name, shown(value), shown(after[name])));
  }
  return notes;
}

}  // namespace collbench
