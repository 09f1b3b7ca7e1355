#pragma once

#include "cli/options/parser.h"

namespace collbench {

// Each takes the whole command line after the program, and returns the exit code.

int bench_command(const Words& arguments);
int compare_command(const Words& arguments);
int gate_command(const Words& arguments);
int history_command(const Words& arguments);
int import_command(const Words& arguments);
int repeat_command(const Words& arguments);
int replay_command(const Words& arguments);
int report_command(const Words& arguments);
int nccl_tests_command(const Words& arguments);
int health_command(const Words& arguments);
int info_command(const Words& arguments);
int kernels_command(const Words& arguments);
int reshard_command(const Words& arguments);
int selftest_command(const Words& arguments);
int tune_command(const Words& arguments);
int verify_command(const Words& arguments);

/// Chooses the command, and turns its errors into a message and an exit code.
int run_command(const Words& arguments);

}  // namespace collbench
