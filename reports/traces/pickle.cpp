// Reads the opcodes of a pickle that build plain data, and refuses all others.

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <string>

#include "base/errors.h"
#include "reports/traces/document.h"

namespace collbench::traces {
namespace {

using nlohmann::json;

/// Limits on what is held, in units of about 16 bytes. An entry with its stack takes about 150.
constexpr std::uint64_t kMostPickleUnits = 1 << 25;
constexpr std::uint64_t kMostEntryUnits = 1 << 21;
constexpr std::size_t kMostStackValues = 1 << 21;

/// Strings and containers are indexes, as the memo shares them, even before they are filled.
struct PickleValue {
  enum class Tag : std::uint8_t { kNone, kBool, kNumber, kString, kList, kDict };
  Tag tag = Tag::kNone;
  std::int64_t number = 0;
};

class Unpickler {
  using Tag = PickleValue::Tag;

 public:
  explicit Unpickler(TraceFile& file) : file_(file) {}

  json read(ItemReader& entries) {
    for (char opcode = next(); opcode != '.'; opcode = next()) run(opcode);
    json top = json::object();
    each_field(pop(), [&](const std::string& key, PickleValue value) {
      if (key == "pg_config") top[key] = to_json(value, 0);
      if (key != "entries" || value.tag != Tag::kList) return;
      top[key] = json::array();
      for (const PickleValue entry : containers_[value.number]) {
        json item = json::object();
        entry_units_ = 0;
        each_field(entry, [&](const std::string& name, PickleValue inner) {
          if (entries.wants(name, item)) item[name] = to_json(inner, 0);
        });
        entries.take(item);
      }
    });
    return top;
  }

 private:
  void run(char opcode) {
    switch (opcode) {
      case '\x80':  // PROTO
        return skip(1);
      case '\x95':  // FRAME
        return skip(8);
      case '(':  // MARK
        if (marks_.size() == kMostTraceNesting) too_deep();
        return marks_.push_back(stack_.size());
      case 'G':  // BINFLOAT, which only durations are
        skip(8);
        return push({});
      case 'N':
        return push({});
      case '\x88':  // NEWTRUE
      case '\x89':  // NEWFALSE
        return push({Tag::kBool, opcode == '\x88' ? 1 : 0});
      case 'K':  // BININT1
        return push({Tag::kNumber, number(1)});
      case 'M':  // BININT2
        return push({Tag::kNumber, number(2)});
      case 'J':  // BININT
        return push_signed(4);
      case '\x8a':  // LONG1
        return push_signed(number(1));
      case '\x8c':  // SHORT_BINUNICODE
      case 'C':     // SHORT_BINBYTES
        return push_string(number(1));
      case 'X':  // BINUNICODE
      case 'B':  // BINBYTES
        return push_string(number(4));
      case '}':  // EMPTY_DICT
        return push_container(Tag::kDict, stack_.size());
      case ']':  // EMPTY_LIST
      case ')':  // EMPTY_TUPLE
        return push_container(Tag::kList, stack_.size());
      case '\x85':  // TUPLE1
      case '\x86':  // TUPLE2
      case '\x87':  // TUPLE3
        return push_container(Tag::kList, stack_.size() - (opcode - '\x84'));
      case 't':  // TUPLE
        return push_container(Tag::kList, pop_mark());
      case 'a':  // APPEND
        return extend(Tag::kList, stack_.size() - 1);
      case 'e':  // APPENDS
        return extend(Tag::kList, pop_mark());
      case 's':  // SETITEM
        return extend(Tag::kDict, stack_.size() - 2);
      case 'u':  // SETITEMS
        return extend(Tag::kDict, pop_mark());
      case 'q':  // BINPUT
        return remember(number(1));
      case 'r':  // LONG_BINPUT
        return remember(number(4));
      case '\x94':  // MEMOIZE
        return remember(memo_.size());
      case 'h':  // BINGET
        return recall(number(1));
      case 'j':  // LONG_BINGET
        return recall(number(4));
      default:
        throw UsageError(
            "{} is a pickle that would run code or build objects (opcode {:#04x} at byte {}), so "
            "it "
            "is refused. A Flight Recorder dump holds only plain data",
            file_.path(), static_cast<unsigned char>(opcode), bytes_read_ - 1);
    }
  }

  char next() {
    if (block_.empty()) block_ = file_.block();
    require(!block_.empty(), "cut short");
    const char byte = block_.front();
    block_ = block_.subspan(1);
    if (++bytes_read_ > 16 * kMostPickleUnits) too_large();
    return byte;
  }

  void skip(std::int64_t bytes) {
    for (; bytes > 0; --bytes) next();
  }

  std::int64_t number(std::int64_t bytes) {
    std::uint64_t bits = 0;
    for (int byte = 0; byte < bytes; ++byte)
      bits |= std::uint64_t{static_cast<unsigned char>(next())} << (8 * byte);
    return static_cast<std::int64_t>(bits);
  }

  void push(PickleValue value) {
    if (stack_.size() == kMostStackValues) too_large();
    spend(1);
    stack_.push_back(value);
  }

  void push_signed(std::int64_t bytes) {
    if (bytes > 8) {
      skip(bytes);
      return push({});
    }
    const std::int64_t spare_bits = (64 - 8 * bytes) % 64;
    push({Tag::kNumber, number(bytes) << spare_bits >> spare_bits});
  }

  void push_string(std::int64_t bytes) {
    if (bytes > static_cast<std::int64_t>(16 * kMostEntryUnits)) too_large();
    spend(2 + bytes / 16);
    push({Tag::kString, std::ssize(strings_)});
    for (strings_.emplace_back(); bytes > 0; --bytes) strings_.back() += next();
  }

  void push_container(Tag tag, std::size_t first) {
    require(first <= stack_.size());
    spend(3);
    containers_.emplace_back(stack_.begin() + first, stack_.end());
    stack_.resize(first);
    push({tag, std::ssize(containers_) - 1});
  }

  void extend(Tag tag, std::size_t first) {
    require(first > 0 && first <= stack_.size() && stack_[first - 1].tag == tag);
    require(tag == Tag::kList || (stack_.size() - first) % 2 == 0);
    std::vector<PickleValue>& items = containers_[stack_[first - 1].number];
    items.insert(items.end(), stack_.begin() + first, stack_.end());
    stack_.resize(first);
  }

  PickleValue pop() {
    require(!stack_.empty());
    const PickleValue value = stack_.back();
    stack_.pop_back();
    return value;
  }

  std::size_t pop_mark() {
    require(!marks_.empty());
    const std::size_t first = marks_.back();
    marks_.pop_back();
    return first;
  }

  void remember(std::size_t slot) {
    require(!stack_.empty() && slot <= memo_.size() + 1);
    spend(1);
    memo_.resize(std::max(memo_.size(), slot + 1));
    memo_[slot] = stack_.back();
  }

  void recall(std::size_t slot) {
    require(slot < memo_.size());
    push(memo_[slot]);
  }

  template <typename Visit>
  void each_field(PickleValue dict, const Visit& visit) {
    if (dict.tag != Tag::kDict) return;
    const std::vector<PickleValue>& items = containers_[dict.number];
    for (std::size_t at = 0; at < items.size(); at += 2) {
      spend_on_copy(items[at]);
      if (items[at].tag == Tag::kString) visit(strings_[items[at].number], items[at + 1]);
    }
  }

  json to_json(PickleValue value, std::size_t depth) {
    if (depth == kMostTraceNesting) too_deep();
    spend_on_copy(value);
    json copy;
    if (value.tag == Tag::kBool) copy = value.number != 0;
    if (value.tag == Tag::kNumber) copy = value.number;
    if (value.tag == Tag::kString) copy = strings_[value.number];
    if (value.tag == Tag::kList) {
      copy = json::array();
      for (const PickleValue item : containers_[value.number])
        copy.push_back(to_json(item, depth + 1));
    }
    each_field(value, [&](const std::string& key, PickleValue inner) {
      copy[key] = to_json(inner, depth + 1);
    });
    return copy;
  }

  void spend(std::uint64_t units) {
    if ((units_ += units) > kMostPickleUnits) too_large();
  }

  /// Through the memo, a few bytes can stand for a value of any size.
  void spend_on_copy(PickleValue value) {
    const std::size_t units =
        value.tag == Tag::kString ? 1 + strings_[value.number].size() / 16 : 2;
    copied_units_ += units;
    entry_units_ += units;
    if (entry_units_ > kMostEntryUnits || copied_units_ > 64 * (units_ + 1024)) too_large();
  }

  void require(bool holds, const char* fault = "damaged") const {
    if (holds) return;
    throw UsageError(
        "{} is a pickle that is {} at byte {}. Copy it again once the job has written all of it",
        file_.path(), fault, bytes_read_);
  }

  [[noreturn]] void too_deep() const {
    throw UsageError("{} is nested deeper than the limit of {}", file_.path(), kMostTraceNesting);
  }

  [[noreturn]] void too_large() const {
    throw UsageError(
        "{} is a pickle with a value over the limit of 32 MiB, or over 512 MiB in all. Set a "
        "smaller TORCH_FR_BUFFER_SIZE, or dump JSON",
        file_.path());
  }

  TraceFile& file_;
  std::span<char> block_;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t units_ = 0;
  std::uint64_t copied_units_ = 0;
  std::uint64_t entry_units_ = 0;
  std::vector<PickleValue> stack_;
  std::vector<std::size_t> marks_;
  std::deque<PickleValue> memo_;
  std::deque<std::string> strings_;
  std::deque<std::vector<PickleValue>> containers_;  ///< A dict's keys and values alternate.
};

}  // namespace

json read_pickle_document(TraceFile& file, ItemReader& entries) {
  return Unpickler(file).read(entries);
}

}  // namespace collbench::traces
