#pragma once

#include <string_view>

#include "cli/options/parser.h"

namespace collbench {

/// The files, folders and libraries that one command's options name.
class NamedFiles {
 public:
  // Both throw a UsageError for an empty path, which is what an unset variable in a script gives.
  void add_input(std::string_view option, std::string_view path);
  void add_output(std::string_view option, std::string_view path);

  /// A copy in which each option that takes a FILE, PATH or DIR also adds its values here.
  Syntax recording(Syntax syntax);

  /// Throws a UsageError if an output would replace something that the command reads.
  void refuse_overlap() const;

 private:
  Words inputs_;
  Words outputs_;
};

}  // namespace collbench
