// NCCL 2.21: no fp8, and no functions for all-to-all, gather or scatter.

#include "tests/standin/nccl_comm.h"

const int standin::kNcclVersion = 22105;
