#include "reports/compare/setups.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "kernels/base/errors.h"
#include "kernels/base/names.h"

namespace collbench {
namespace {

constexpr auto kAspects = std::to_array<Spelling>(
    {{"ranks"}, {"transport"}, {"timing"}, {"calls", "calls_per_sample"}, {"device"}, {"all"}});

std::map<std::string, std::string> lesser_aspects(const Setup& setup) {
  const std::set<std::string> hosts = hosts_of(setup);
  std::map<std::string, std::string> values = setup.settings;
  for (const auto& [name, value] : setup.options) values["--" + name] = value;
  values.insert({{"the NVIDIA driver", setup.nvidia_driver},
                 {"the tool",
                  setup.imported_from.empty() ? "collbench " + setup.version : setup.imported_from},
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

class Matcher {
 public:
  Matcher(const Report& first, const std::set<Aspect>& allowed)
      : first_(first), allowed_(allowed) {}

  void take(const Report& report) {
    const Setup& a = first_.setup;
    const Setup& b = report.setup;
    if (b.shared_gpu)
      throw UsageError(report.source + " is of ranks that shared a GPU, so its times mean nothing");
    if (report.contrast || report.soak || report.health)
      throw UsageError(report.source +
                       " is of a comparison, a soak or a health check, not of a sweep");
    match(Aspect::kRanks, "the number of ranks", {&first_, std::to_string(a.world_size)},
          {&report, std::to_string(b.world_size)});
    match(Aspect::kTransport, "the transport", {&first_, a.transport}, {&report, b.transport});
    match(Aspect::kDevice, "the device", {&first_, a.device}, {&report, b.device});
    match(Aspect::kTiming, "the timing", {&first_, a.timing}, {&report, b.timing});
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
      throw UsageError(fmt::format(
          "{} is {} in {} but {} in {}; to compare them anyway, give --allow {}", what, a.text,
          a.report->source, b.text, b.report->source, name_in(kAspects, aspect)));
    }
    if (noted_.insert(aspect).second)
      notes_.push_back(fmt::format("{}: {} against {}", what, a.text, b.text));
  }

  const Report& first_;
  const std::set<Aspect>& allowed_;
  std::map<std::string_view, Value> calls_;
  std::set<Aspect> noted_;
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<Aspect> parse_aspects(std::string_view word) {
  const std::span aspects = std::span(kAspects).first(kAspects.size() - 1);
  const std::size_t row = find_spelling(kAspects, word, "--allow");
  return row == aspects.size() ? all_in<Aspect>(aspects) : std::vector{static_cast<Aspect>(row)};
}

std::vector<std::string> differences_between(std::span<const Report> baseline,
                                             std::span<const Report> candidate,
                                             const std::set<Aspect>& allowed) {
  Matcher matcher(baseline.front(), allowed);
  for (const auto side : {baseline, candidate}) {
    for (const Report& report : side) matcher.take(report);
  }
  std::vector<std::string> notes = std::move(matcher).notes();
  auto before = lesser_aspects(baseline.front().setup);
  auto after = lesser_aspects(candidate.front().setup);
  for (const auto& [name, value] : after) before.try_emplace(name);
  const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
  for (const auto& [name, value] : before) {
    if (value != after[name])
      notes.push_back(fmt::format("{}: {} against {}", name, shown(value), shown(after[name])));
  }
  return notes;
}

}  // namespace collbench
