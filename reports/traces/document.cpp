#include "reports/traces/document.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <iterator>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "base/errors.h"
#include "base/text.h"

namespace collbench::traces {
namespace {

using nlohmann::json;

constexpr std::size_t kMostTokenBytes = 16 << 20;
constexpr std::size_t kMostItemBytes = 64 << 20;

/// Feeds the parser, and mends what the profiler writes that is not JSON: names in no encoding, and
/// `inf` or `nan` for a kernel's occupancy. No reader needs either.
struct JsonSource {
  TraceFile& file;
  const char* at = nullptr;
  const char* end = nullptr;
  /// The parser holds on to all that it has read since the last string or number.
  std::size_t bytes_since_token = 0;

  bool refill() {
    if (bytes_since_token > kMostTokenBytes) {
      throw UsageError("{} has a value that is over the limit of {}", file.path(),
                       readable_bytes(kMostTokenBytes));
    }
    const std::span<char> block = file.block();
    for (char& letter : block)
      if (static_cast<unsigned char>(letter) >= 0x80) letter = '?';
    at = block.data();
    end = at + block.size();
    for (const char* word : {"SM\": inf", "SM\": nan"}) {
      char* from = block.data();
      while ((from = static_cast<char*>(memmem(from, end - from, word, 8))) != nullptr)
        std::copy_n("0  ", 3, from + 5);
    }
    bytes_since_token += block.size();
    return at != end;
  }
};

struct JsonSourceIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  JsonSource* source;

  char operator*() const { return *source->at; }
  JsonSourceIterator& operator++() {
    ++source->at;
    return *this;
  }
  /// Iterators are only ever compared with the end.
  bool operator==(const JsonSourceIterator& /*end*/) const {
    return source->at == source->end && !source->refill();
  }
};

/// The parser's SAX handler. It builds only the values that are wanted.
class DocumentBuilder {
 public:
  DocumentBuilder(JsonSource& source, ItemReader& entries, ItemReader& trace_events)
      : source_(source), entries_(entries), trace_events_(trace_events) {}

  json top = json::object();

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  bool number_integer(std::int64_t value) { return put_token(value); }
  bool number_unsigned(std::uint64_t value) { return put_token(value); }
  bool number_float(double value, const std::string& /*text*/) { return put_token(value); }
  bool string(std::string& value) { return put_token(value, value.size()); }
  static bool binary(json::binary_t& /*value*/) { return true; }
  bool start_object(std::size_t /*size*/) { return open(json::value_t::object); }
  bool start_array(std::size_t /*size*/) { return open(json::value_t::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    source_.bytes_since_token = 0;
    json* const object = open_.back();
    next_ = nullptr;
    if (open_.size() == 1 && (name == "entries" || name == "traceEvents")) {
      expect_list(name);
    } else if (open_.size() == 1) {
      reader_ = nullptr;
      if (name == "distributedInfo" || name == "pg_config") next_ = &top[name];
    } else if (object != nullptr && (object != &item_ || reader_->wants(name, item_))) {
      spend(name.size());
      next_ = &(*object)[name];
    }
    return true;
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/, const json::exception& /*why*/) {
    if (top.empty() && source_.at != source_.end) return false;  // It is no trace at all.
    const bool is_cut = source_.at == source_.end && !open_.empty();
    throw UsageError(
        "{} is JSON that is {} at byte {}. Copy it again once the job has written all of it",
        source_.file.path(), is_cut ? "cut short" : "damaged", byte);
  }

 private:
  void expect_list(const std::string& name) {
    top[name] = json::array();
    reader_ = name == "entries" ? &entries_ : &trace_events_;
    list_depth_ = open_.size() + 1;
  }

  void spend(std::size_t bytes) {
    if ((kept_bytes_ += bytes + 32) > kMostItemBytes) {
      throw UsageError("{} has a record that is over the limit of {}", source_.file.path(),
                       readable_bytes(kMostItemBytes));
    }
  }

  /// Where the next value goes, or null if it is not wanted.
  json* place(std::size_t bytes) {
    if (open_.empty() || open_.back() == nullptr || !open_.back()->is_array())
      return std::exchange(next_, nullptr);
    spend(bytes);
    return &open_.back()->emplace_back();
  }

  template <typename Value>
  bool put(const Value& value, std::size_t bytes = 0) {
    if (json* const slot = place(bytes)) {
      spend(bytes);
      *slot = value;
    }
    return true;
  }

  template <typename Value>
  bool put_token(const Value& value, std::size_t bytes = 0) {
    source_.bytes_since_token = 0;
    return put(value, bytes);
  }

  bool open(json::value_t type) {
    if (open_.size() == kMostTraceNesting) {
      throw UsageError("{} is nested deeper than the limit of {}", source_.file.path(),
                       kMostTraceNesting);
    }
    // An old profile is only its list of events.
    if (open_.empty() && type == json::value_t::array) expect_list("traceEvents");
    const bool is_item =
        reader_ != nullptr && open_.size() == list_depth_ && type == json::value_t::object;
    json* const slot = is_item ? &item_ : place(0);
    if (slot != nullptr) *slot = type;
    open_.push_back(slot);
    return true;
  }

  bool close() {
    if (open_.back() == &item_) {
      reader_->take(item_);
      kept_bytes_ = 0;
    }
    open_.pop_back();
    return true;
  }

  JsonSource& source_;
  ItemReader& entries_;
  ItemReader& trace_events_;
  ItemReader* reader_ = nullptr;
  std::size_t list_depth_ = 0;
  std::vector<json*> open_;  ///< Null for each that is not wanted.
  json* next_ = nullptr;
  json item_;
  std::size_t kept_bytes_ = 0;
};

const json& absent() {
  static const json null;
  return null;
}

}  // namespace

json read_json_document(TraceFile& file, ItemReader& entries, ItemReader& trace_events) {
  JsonSource source{file};
  DocumentBuilder builder(source, entries, trace_events);
  json::sax_parse(JsonSourceIterator{&source}, JsonSourceIterator{&source}, &builder);
  return std::move(builder.top);
}

const json& field(const json& object, std::string_view key) {
  if (!object.is_object()) return absent();
  const auto& fields = object.get_ref<const json::object_t&>();
  const auto found = fields.find(key);
  return found == fields.end() ? absent() : found->second;
}

const json& element(const json& list, std::size_t index) {
  return list.is_array() && index < list.size() ? list[index] : absent();
}

std::string_view text_in(const json& value) {
  return value.is_string() ? value.get_ref<const std::string&>() : std::string_view();
}

std::optional<std::uint64_t> digits_in(std::string_view text, int base) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<std::uint64_t> whole_in(const json& value) {
  if (value.is_number_integer() && value.get<std::int64_t>() >= 0)
    return value.get<std::uint64_t>();
  return digits_in(text_in(value));
}

std::optional<std::vector<std::uint64_t>> wholes_in(const json& value) {
  std::vector<std::uint64_t> numbers;
  const auto keep = [&](std::optional<std::uint64_t> number) {
    if (number) numbers.push_back(*number);
    return number.has_value();
  };
  if (value.is_array()) {
    for (const json& item : value)
      if (!keep(whole_in(item))) return std::nullopt;
    return numbers;
  }
  const std::string_view text = text_in(value);
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  if (text.size() == 2) return numbers;
  for (const std::string_view item : split(text.substr(1, text.size() - 2), ','))
    if (!keep(digits_in(item))) return std::nullopt;
  return numbers;
}

}  // namespace collbench::traces
