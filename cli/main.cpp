#include <filesystem>

#include "cli/commands/commands.h"

int main(int argc, char** argv) {
  collbench::Words arguments(argv + 1, argv + argc);
  const std::string name = std::filesystem::path(argv[0]).filename();
  if (name.ends_with("_perf") || name.ends_with("_perf_mpi"))
    arguments.insert(arguments.begin(), {"nccl-tests", name});
  return collbench::run_command(arguments);
}
