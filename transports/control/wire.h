#pragma once

// Turns values into messages between copies of this binary. Numbers, strings, vectors, optionals
// and structs of numbers just work. Any other struct needs, beside it:
//
//   void fields(auto& wire, Thing& thing) { wire(thing.a, thing.b); }

#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace collbench {

[[noreturn]] inline void refuse_message() {
  throw std::runtime_error("a control message is malformed");
}

/// Visits values in one order for both directions. `Bytes` moves raw bytes in or out.
template <typename Bytes>
class Wire {
 public:
  explicit Wire(Bytes& bytes) : bytes_(bytes) {}

  template <typename... T>
  void operator()(T&... values) {
    (visit(values), ...);
  }

 private:
  template <typename T>
  void visit(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      // A bool that holds any other byte is undefined behaviour.
      std::uint8_t byte = value ? 1 : 0;
      visit(byte);
      if (byte > 1) refuse_message();
      value = byte == 1;
    } else if constexpr (requires { value.has_value(); }) {
      bool present = value.has_value();
      visit(present);
      if (present) visit(value ? *value : value.emplace());
    } else if constexpr (requires { value.resize(0); }) {
      std::uint64_t count = value.size();
      visit(count);
      bytes_.expect(count);
      value.resize(count);
      for (auto& item : value) visit(item);
    } else if constexpr (requires { fields(*this, value); }) {
      fields(*this, value);
    } else {
      static_assert(std::is_trivially_copyable_v<T>, "this struct needs fields()");
      bytes_.move(&value, sizeof value);
    }
  }

  Bytes& bytes_;
};

struct BytesOut {
  std::string message;

  void expect(std::uint64_t /*bytes*/) const {}
  void move(const void* value, std::size_t size) {
    message.append(static_cast<const char*>(value), size);
  }
};

struct BytesIn {
  std::string_view rest;

  void expect(std::uint64_t bytes) const {
    if (bytes > rest.size()) refuse_message();
  }
  void move(void* value, std::size_t size) {
    expect(size);
    std::memcpy(value, rest.data(), size);
    rest.remove_prefix(size);
  }
};

template <typename T>
std::string pack(T value) {
  BytesOut out;
  Wire{out}(value);
  return std::move(out.message);
}

template <typename T>
T unpack(std::string_view message) {
  BytesIn in{message};
  T value{};
  Wire{in}(value);
  return value;
}

}  // namespace collbench
