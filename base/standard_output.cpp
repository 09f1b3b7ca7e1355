#include "base/standard_output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

namespace collbench {
namespace {

// Like the descriptors themselves, this belongs to the process.
int original_output = STDOUT_FILENO;

}  // namespace

void unbuffer_library_output() { std::setvbuf(stdout, nullptr, _IONBF, 0); }

void divert_library_output() {
  if (original_output == STDOUT_FILENO) {
    const int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy < 0) return;
    original_output = copy;
  }
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

void restore_library_output() { dup2(original_output, STDOUT_FILENO); }

int standard_output() { return original_output; }

bool names_standard_output(const std::string& path) {
  return path == "-" || (path != "/dev/null" && is_open_as(path, original_output));
}

bool is_open_as(const std::string& path, int descriptor) {
  struct stat named {};
  struct stat open_file {};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &open_file) == 0 &&
         open_file.st_dev == named.st_dev && open_file.st_ino == named.st_ino;
}

}  // namespace collbench
