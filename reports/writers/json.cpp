#include <fmt/format.h>

#include "reports/records/json_text.h"
#include "reports/records/schema.h"
#include "reports/records/verdict.h"
#include "reports/writers/formats.h"

namespace collbench {
namespace {

/// Builds one object of a report.
class FieldWriter {
 public:
  static constexpr bool kReads = false;

  template <typename T>
  static Json json_of(const T& value) {
    if constexpr (OptionalField<T>) {
      return value ? json_of(*value) : Json();
    } else if constexpr (std::is_same_v<T, double>) {
      // Eight digits are more than any clock or log gives.
      return std::strtod(fmt::format("{:.8g}", value).c_str(), nullptr);
    } else if constexpr (std::is_enum_v<T> || std::is_same_v<T, EarnedStatus>) {
      return name_of(value);
    } else if constexpr (std::is_same_v<T, Qualifiers>) {
      FieldWriter fields;
      for (const auto& [key, text] : value) fields.object_[key] = text;
      return std::move(fields.object_);
    } else if constexpr (requires {
                           requires std::is_same_v<T, std::vector<typename T::value_type>>;
                         }) {
      Json list = Json::array();
      for (const auto& item : value) list.push_back(json_of(item));
      return list;
    } else if constexpr (DescribedTo<T, FieldWriter>) {
      FieldWriter fields;
      Schema<FieldWriter>::describe(fields, value);
      return std::move(fields.object_);
    } else {
      return Json(value);
    }
  }

  template <typename T>
  FieldWriter& operator()(const char* key, const T& value) {
    return set(key, json_of(value));
  }

  template <typename T>
  FieldWriter& derived(const char* key, const T& value) {
    return (*this)(key, value);
  }

  template <typename T>
  FieldWriter& if_set(const char* key, const T& value) {
    if constexpr (OptionalField<T>) {
      return value ? (*this)(key, value) : *this;
    } else {
      return value.empty() ? *this : (*this)(key, value);
    }
  }

  /// Not rounded, as it is a number that the user gave.
  FieldWriter& if_set(const char* key, const std::optional<double>& value) {
    return value ? set(key, *value) : *this;
  }

  FieldWriter& required(const char* key, const std::string& text) { return (*this)(key, text); }
  FieldWriter& or_pass(const char* key, Status status) { return (*this)(key, status); }
  FieldWriter& or_null(const char* key, const std::string& text) {
    return text.empty() ? set(key, nullptr) : (*this)(key, text);
  }

  void part(const char* key, const std::function<void(FieldWriter&)>& describe) {
    FieldWriter fields;
    describe(fields);
    set(key, std::move(fields.object_));
  }

  void figures(const std::optional<Figures>& own) {
    if (own) return Schema<FieldWriter>::describe(*this, *own);
    for (const char* const key : {"busbw_gb_s", "algbw_gb_s", "time_us"}) set(key, nullptr);
  }

 private:
  // Inlined at every field, it would make this file slow to compile.
  [[gnu::noinline]] FieldWriter& set(const char* key, Json value) {
    object_[key] = std::move(value);
    return *this;
  }

  Json object_ = Json::object();
};

Json head_json(const Report& report) {
  constexpr std::size_t kLargestMatrix = 256;
  Json head = FieldWriter::json_of(report);
  std::size_t number = 0;
  for (Json& rank : head["environment"]["ranks"]) rank["rank"] = number++;
  if (!report.health) return head;
  Json& health = head["health"];
  health["bad_hosts"] = FieldWriter::json_of(bad_hosts(report));
  health["good_hosts"] = FieldWriter::json_of(good_hosts(report));
  const std::size_t members = report.health->members.size();
  if (members > kLargestMatrix) return head;
  Json& matrix = health["matrix"] = Json(members, Json(members, nullptr));
  for (const Health::PairResult& pair : report.health->pairs)
    matrix[pair.a][pair.b] = matrix[pair.b][pair.a] = FieldWriter::json_of(pair.busbw_gb_s);
  return head;
}

}  // namespace

// One line for each field and each result, so that grep and diff work on a report.
Writer json_writer() {
  return [rows = std::string(), written = std::size_t{0}](const Report& report) mutable {
    for (; written < report.results.size(); ++written) {
      rows += written == 0 ? "\n    " : ",\n    ";
      rows += json_text(FieldWriter::json_of(report.results[written]));
    }
    std::string text = "{\n";
    const Json head = head_json(report);
    for (const auto& field : head.items())
      text += fmt::format("  \"{}\": {},\n", field.key(), json_text(field.value()));
    return text.append("  \"results\": [").append(rows).append("\n  ]\n}\n");
  };
}

}  // namespace collbench
