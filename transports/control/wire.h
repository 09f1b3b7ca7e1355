#pragma once

// Turns values into messages between copies of this binary. Numbers, strings, vectors, maps,
// optionals and structs of numbers just work. Any other struct needs, beside it:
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

/// Visits values in one order for both directions: out of a message, or else into `packed`.
class Wire {
 public:
  explicit Wire(std::optional<std::string_view> message = {}) : unread_(message) {}

  void operator()(auto&... values) { (visit(values), ...); }

  std::string packed;

 private:
  template <typename T>
  void visit(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      // A bool that holds any other byte is undefined behaviour.
      std::uint8_t byte = value ? 1 : 0;
      visit(byte);
      require(byte <= 1);
      value = byte == 1;
    } else if constexpr (requires { value.has_value(); }) {
      bool present = value.has_value();
      visit(present);
      if (present) visit(value ? *value : value.emplace());
    } else if constexpr (requires { value.resize(0); }) {
      std::uint64_t count = value.size();
      visit(count);
      require(!unread_ || count <= unread_->size());
      value.resize(count);
      for (auto& item : value) visit(item);
    } else if constexpr (requires { value.key_comp(); }) {
      std::vector<std::pair<typename T::key_type, typename T::mapped_type>> items(value.begin(),
                                                                                  value.end());
      visit(items);
      value = {items.begin(), items.end()};
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else if constexpr (requires { fields(*this, value); }) {
      fields(*this, value);
    } else {
      static_assert(std::is_trivially_copyable_v<T>, "this struct needs fields()");
      copy_bytes(&value, sizeof value);
    }
  }

  void copy_bytes(void* value, std::size_t size) {
    if (unread_) {
      require(size <= unread_->size());
      std::memcpy(value, unread_->data(), size);
      unread_->remove_prefix(size);
    } else {
      packed.append(static_cast<const char*>(value), size);
    }
  }

  static void require(bool is_well_formed) {
    if (!is_well_formed) throw std::runtime_error("a control message is malformed");
  }

  std::optional<std::string_view> unread_;
};

template <typename T>
std::string pack(T value) {
  Wire wire;
  wire(value);
  return std::move(wire.packed);
}

template <typename T>
T unpack(std::string_view message) {
  T value{};
  Wire{message}(value);
  return value;
}

}  // namespace collbench
