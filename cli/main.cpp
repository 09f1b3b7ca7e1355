#include "cli/commands/commands.h"

int main(int argc, char** argv) { return collbench::run_command({argv + 1, argv + argc}); }
