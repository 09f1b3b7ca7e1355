#include "transports/mpi/control_variables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "transports/mpi/library.h"

namespace collbench::mpi {
namespace {

using VariableName = std::array<char, 256>;

bool& are_variables_open() {
  static bool is_open = false;
  return is_open;
}

void open_variables() {
  int provided = 0;
  if (!std::exchange(are_variables_open(), true) &&
      library().t_init_thread.address(kThreadSingle, &provided) != kSuccess)
    throw std::runtime_error("MPI_T_init_thread failed");
}

struct VariableInfo {
  int index;
  std::string name;
  MpiChoices choices;
  int scope;
};

/// A component that was unloaded leaves indexes that are no longer valid.
std::optional<VariableInfo> variable_at(int index) {
  VariableName name{};
  int length = name.size();
  int no_length = 0;
  int ignored = 0;
  int scope = 0;
  MpiType type{};
  MpiChoices choices{};
  if (library().cvar_get_info.address(index, name.data(), &length, &ignored, &type, &choices,
                                      nullptr, &no_length, &ignored, &scope) != kSuccess)
    return std::nullopt;
  return VariableInfo{index, name.data(), choices, scope};
}

std::optional<VariableInfo> variable_named(const std::string& name) {
  open_variables();
  int index = 0;
  if (library().cvar_get_index.address(name.c_str(), &index) != kSuccess) return std::nullopt;
  return variable_at(index);
}

/// Says whether `use`, which takes a handle and the variable's length, succeeded.
bool with_variable(const std::string& name, auto use) {
  const std::optional<VariableInfo> variable = variable_named(name);
  MpiVariable handle{};
  int count = 0;
  if (!variable ||
      library().cvar_handle_alloc.address(variable->index, nullptr, &handle, &count) != kSuccess)
    return false;
  const int status = use(handle, count);
  library().cvar_handle_free.address(&handle);
  return status == kSuccess;
}

}  // namespace

std::vector<std::string> variable_names() {
  open_variables();
  int count = 0;
  library().cvar_get_num.address(&count);
  std::vector<std::string> names;
  for (int index = 0; index < count; ++index) {
    if (const auto variable = variable_at(index)) names.push_back(variable->name);
  }
  return names;
}

std::optional<int> number_in(const std::string& variable) {
  // A flag fills one byte in some releases, and an int in others.
  int value = 0;
  const auto read = [&](auto handle, int /*count*/) {
    return library().cvar_read.address(handle, &value);
  };
  return with_variable(variable, read) ? std::optional(value) : std::nullopt;
}

std::string text_in(const std::string& variable) {
  std::vector<char> text(1);
  with_variable(variable, [&](auto handle, int count) {
    // Open MPI copies the whole value, whatever length it has promised.
    text.resize(std::max(count, 1 << 17) + 1);
    return library().cvar_read.address(handle, text.data());
  });
  return text.data();
}

std::vector<std::pair<int, std::string>> choices_of(const std::string& variable) {
  const std::optional<VariableInfo> info = variable_named(variable);
  if (!info || info->choices == MpiChoices{}) return {};
  VariableName name{};
  int length = name.size();
  int count = 0;
  library().enum_get_info.address(info->choices, &count, name.data(), &length);
  std::vector<std::pair<int, std::string>> choices;
  for (int item = 0; item < count; ++item) {
    int value = 0;
    length = name.size();
    if (library().enum_get_item.address(info->choices, item, &value, name.data(), &length) ==
        kSuccess)
      choices.emplace_back(value, name.data());
  }
  return choices;
}

bool is_settable(const std::string& variable) {
  // MPI_T_SCOPE_READONLY. Only MPI_T_SCOPE_CONSTANT comes before it.
  constexpr int kOpenMpiReadOnly = 1;
  const std::optional<VariableInfo> info = variable_named(variable);
  return info && info->scope > kOpenMpiReadOnly;
}

void set_variable(const std::string& variable, int value) {
  const auto write = [&](auto handle, int /*count*/) {
    return library().cvar_write.address(handle, &value);
  };
  if (!with_variable(variable, write) || number_in(variable) != value)
    throw std::runtime_error(fmt::format("MPI would not set {} to {}", variable, value));
}

void close_variables() {
  if (std::exchange(are_variables_open(), false)) library().t_finalize.address();
}

}  // namespace collbench::mpi
