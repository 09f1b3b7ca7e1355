#include "reports/readers/json_report.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "reports/readers/stored_status.h"
#include "reports/records/json_text.h"
#include "reports/records/schema.h"

namespace collbench {
namespace {

constexpr std::size_t kLargestJson = std::size_t{256} << 20;
constexpr int kDeepestJson = 32;

/// The parser copes with any depth, but copying or printing what it gives does not.
bool is_too_deep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size() && depth <= kDeepestJson; ++at) {
    const char c = text[at];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++at;
    if (!in_string) depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
  }
  return depth > kDeepestJson;
}

template <Named Enum>
void parse_into(Enum& value, std::string_view word) {
  value = parse_value<Enum>(word);
}

void parse_into(EarnedStatus& status, std::string_view word) {
  status = StoredStatus::of(parse_value<Status>(word));
}

/// Reads one object of a report. A field that is absent or null leaves its target as it was.
class FieldReader {
 public:
  static constexpr bool kReads = true;

  FieldReader(const Json& object, std::string_view what) : object_(object) {
    if (!object.is_object()) throw UsageError("{} must be an object", what);
  }

  template <typename T>
  FieldReader& operator()(const char* key, T& target) {
    if constexpr (std::is_enum_v<T> || std::is_same_v<T, EarnedStatus>) {
      std::string word;
      required(key, word);
      parse_into(target, word);
    } else if (const Json* const value = find(key)) {
      read(key, *value, target);
    }
    return *this;
  }

  FieldReader& required(const char* key, std::string& text) {
    if (find(key) == nullptr) throw UsageError("'{}' is missing", key);
    return (*this)(key, text);
  }

  FieldReader& or_pass(const char* key, EarnedStatus& status) {
    status = StoredStatus::of(Status::kPass);
    return find(key) == nullptr ? *this : (*this)(key, status);
  }

  FieldReader& or_null(const char* key, std::string& text) { return (*this)(key, text); }
  FieldReader& if_set(const char* key, auto& target) { return (*this)(key, target); }
  FieldReader& derived(const char* /*key*/, const auto& /*value*/) { return *this; }

  void part(const char* key, const std::function<void(FieldReader&)>& describe) const {
    if (find(key) == nullptr) return;
    FieldReader fields(*find(key), key);
    describe(fields);
  }

  void figures(Figures& own) {
    if (find("time_us") == nullptr) return;
    Times& times = own.time_us;
    FieldReader(*find("time_us"), "time_us")("median", times.median);
    if (times.median <= 0) throw UsageError("a median time must be above 0");
    times.mean = times.min = times.max = times.median;
    Schema<FieldReader>::describe(*this, own);
  }

  void figures(std::optional<Figures>& own) {
    if (find("time_us") != nullptr) figures(own.emplace());
  }

  /// The objects in a list that the file must have.
  std::vector<FieldReader> objects(const char* key) const {
    if (find(key) == nullptr) throw UsageError("'{}' is missing", key);
    return objects_in(key, *find(key));
  }

 private:
  const Json* find(const char* key) const {
    const auto found = object_.find(key);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  static std::vector<FieldReader> objects_in(const char* key, const Json& list) {
    if (!list.is_array()) throw UsageError("'{}' must be a list", key);
    std::vector<FieldReader> items;
    for (const Json& item : list) items.emplace_back(item, key);
    return items;
  }

  template <typename T>
  static void read(const char* key, const Json& value, T& target) {
    if constexpr (OptionalField<T>) {
      read(key, value, target.emplace(typename T::value_type{}));
    } else if constexpr (DescribedTo<T, FieldReader>) {
      FieldReader fields(value, key);
      Schema<FieldReader>::describe(fields, target);
    } else if constexpr (requires { requires DescribedTo<typename T::value_type, FieldReader>; }) {
      for (FieldReader& fields : objects_in(key, value))
        Schema<FieldReader>::describe(fields, target.emplace_back());
    } else if constexpr (requires { requires OptionalField<typename T::value_type>; }) {
      if (!value.is_array()) throw UsageError("'{}' must be a list", key);
      for (const Json& item : value) {
        target.emplace_back();
        if (!item.is_null()) read(key, item, target.back());
      }
    } else if constexpr (std::is_same_v<T, Qualifiers>) {
      FieldReader fields(value, key);
      for (const auto& item : value.items())
        fields.required(item.key().c_str(), target.emplace_back(item.key(), "").second);
    } else {
      try {
        value.get_to(target);
      } catch (const JsonRangeError& error) {
        throw UsageError("'{}': {}", key, error.what());
      } catch (const Json::exception&) {
        throw UsageError("'{}' cannot be this {}", key, value.type_name());
      }
    }
  }

  const Json& object_;
};

/// The writers index by these numbers, and take logarithms of these times.
void check_history(const History& history) {
  const auto is_time = [](double us) { return us > 1e-12 && us < 1e18; };
  for (const HistorySeries& series : history.series) {
    const auto is_sound = [&](const CaseTrend& trend) {
      const auto has_times = [&](auto& own) {
        return is_time(own.first_us) && is_time(own.last_us);
      };
      return trend.times_us.size() == series.runs.size() && !trend.levels.empty() &&
             is_time(trend.present_us) && is_time(trend.best_us) &&
             std::ranges::all_of(trend.levels, has_times);
    };
    if (series.runs.empty() || !std::ranges::all_of(series.cases, is_sound))
      throw UsageError("the series {} lacks runs, times or levels", quote(series.name));
  }
}

void check_scaling(const Scaling& scaling) {
  const auto has_value = [&](const Scaling::Point& own) {
    return own.value < scaling.values.size();
  };
  for (const Scaling::Row& row : scaling.rows) {
    if (row.points.empty() || !std::ranges::all_of(row.points, has_value))
      throw UsageError("the points of {} do not match 'values'", quote(row.id));
  }
}

Report whole_report(FieldReader fields) {
  Report report;
  Schema<FieldReader>::describe(fields, report);
  std::set<std::string> ids;
  for (FieldReader& own : fields.objects("results")) {
    try {
      Result& result = report.results.emplace_back();
      Schema<FieldReader>::describe(own, result);
      if (!ids.insert(result.id).second) throw UsageError("its id is an earlier one's");
      if (!result.scenario.empty()) report.setup.purpose = Purpose::kSuite;
    } catch (const UsageError& error) {
      throw UsageError("result {}: {}", ids.size() + 1, error.what());
    }
  }
  if (std::optional<Health>& health = report.health) {
    report.setup.purpose = Purpose::kHealth;
    health->verdict = report.verdict;
    health->summary = report.summary;
    health->suspects = report.suspects;
    for (const Health::PairResult& pair : health->pairs) {
      if (std::min(pair.a, pair.b) < 0 || std::max(pair.a, pair.b) >= std::ssize(health->members))
        throw UsageError("a pair names no member");
    }
  }
  if (report.history) check_history(*report.history);
  if (report.scaling) check_scaling(*report.scaling);
  if (report.tuning) report.setup.purpose = Purpose::kTune;
  if (report.soak) report.setup.purpose = Purpose::kSoak;
  return report;
}

}  // namespace

Json read_json(TextFile& file) {
  const std::string& path = file.path();
  file.preview();
  const std::string text = file.rest(kLargestJson);
  if (is_too_deep(text)) throw UsageError("{} is nested over {} deep", path, kDeepestJson);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    if (message.find("end of input") != std::string_view::npos ||
        message.find("missing closing quote") != std::string_view::npos)
      throw UsageError(path + " is cut short");
    throw UsageError("{} is not valid JSON: {:.200}", path, message.substr(message.find(']') + 2));
  }
}

Report report_from(const Json& document, const std::string& path) {
  const std::string schema = document.is_object() && document.value("schema", Json()).is_string()
                                 ? document["schema"]
                                 : "";
  if (!schema.starts_with("collbench.report/"))
    throw UsageError(path + " is not a collbench report");
  if (schema != kReportSchema)
    throw UsageError("{} has the format {}, which needs a newer collbench", path, quote(schema));
  try {
    return whole_report(FieldReader(document, "a report"));
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", path, error.what());
  }
}

Report read_json_report(const std::string& path) {
  TextFile file(path);
  return report_from(read_json(file), path);
}

}  // namespace collbench
