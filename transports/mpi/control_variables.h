#pragma once

// The library's control variables, through MPI_T. They can be read before MPI has started.

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace collbench::mpi {

std::vector<std::string> variable_names();

// Each is empty if the library has no such variable.
std::optional<int> number_in(const std::string& variable);
std::string text_in(const std::string& variable);
std::vector<std::pair<int, std::string>> choices_of(const std::string& variable);

/// Whether Open MPI lets it change while it runs.
bool is_settable(const std::string& variable);

/// Throws if the library does not take the value.
void set_variable(const std::string& variable, int value);

/// It must come before MPI_Finalize, after which Open MPI crashes in it.
void close_variables();

}  // namespace collbench::mpi
