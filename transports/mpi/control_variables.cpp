#include "transports/mpi/control_variables.h"

#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <stdexcept>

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
      MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) != MPI_SUCCESS)
    throw std::runtime_error("MPI_T_init_thread failed");
}

struct VariableInfo {
  int index;
  std::string name;
  MPI_T_enum choices;
};

/// A component that was unloaded leaves indexes that are no longer valid.
std::optional<VariableInfo> variable_at(int index) {
  VariableName name{};
  int length = name.size();
  int no_length = 0;
  int ignored = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_T_enum choices = MPI_T_ENUM_NULL;
  if (MPI_T_cvar_get_info(index, name.data(), &length, &ignored, &type, &choices, nullptr,
                          &no_length, &ignored, &ignored) != MPI_SUCCESS)
    return std::nullopt;
  return VariableInfo{index, name.data(), choices};
}

std::optional<VariableInfo> variable_named(const std::string& name) {
  open_variables();
  int index = 0;
  if (MPI_T_cvar_get_index(name.c_str(), &index) != MPI_SUCCESS) return std::nullopt;
  return variable_at(index);
}

/// Says whether `use`, which takes a handle and the variable's length, succeeded.
bool with_variable(const std::string& name, auto use) {
  const std::optional<VariableInfo> variable = variable_named(name);
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  int count = 0;
  if (!variable ||
      MPI_T_cvar_handle_alloc(variable->index, nullptr, &handle, &count) != MPI_SUCCESS)
    return false;
  const int status = use(handle, count);
  MPI_T_cvar_handle_free(&handle);
  return status == MPI_SUCCESS;
}

}  // namespace

std::vector<std::string> variable_names() {
  open_variables();
  int count = 0;
  MPI_T_cvar_get_num(&count);
  std::vector<std::string> names;
  for (int index = 0; index < count; ++index) {
    if (const auto variable = variable_at(index)) names.push_back(variable->name);
  }
  return names;
}

std::optional<int> number_in(const std::string& variable) {
  // A flag fills one byte in some releases, and an int in others.
  int value = 0;
  const auto read = [&](auto handle, int /*count*/) { return MPI_T_cvar_read(handle, &value); };
  return with_variable(variable, read) ? std::optional(value) : std::nullopt;
}

std::string text_in(const std::string& variable) {
  std::vector<char> text(1);
  with_variable(variable, [&](auto handle, int count) {
    // Open MPI copies the whole value, whatever length it has promised.
    text.resize(std::max(count, 1 << 17) + 1);
    return MPI_T_cvar_read(handle, text.data());
  });
  return text.data();
}

std::vector<std::pair<int, std::string>> choices_of(const std::string& variable) {
  const std::optional<VariableInfo> info = variable_named(variable);
  if (!info || info->choices == MPI_T_ENUM_NULL) return {};
  VariableName name{};
  int length = name.size();
  int count = 0;
  MPI_T_enum_get_info(info->choices, &count, name.data(), &length);
  std::vector<std::pair<int, std::string>> choices;
  for (int item = 0; item < count; ++item) {
    int value = 0;
    length = name.size();
    if (MPI_T_enum_get_item(info->choices, item, &value, name.data(), &length) == MPI_SUCCESS)
      choices.emplace_back(value, name.data());
  }
  return choices;
}

void set_variable(const std::string& variable, int value) {
  const auto write = [&](auto handle, int /*count*/) { return MPI_T_cvar_write(handle, &value); };
  if (!with_variable(variable, write) || number_in(variable) != value)
    throw std::runtime_error(fmt::format("MPI would not set {} to {}", variable, value));
}

void close_variables() {
  if (std::exchange(are_variables_open(), false)) MPI_T_finalize();
}

}  // namespace collbench::mpi
