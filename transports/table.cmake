# The table of transports, with one line for each folder.
list(APPEND collbench_transports transports/local)
list(APPEND collbench_transports transports/mpi)
list(APPEND collbench_transports transports/nccl)
list(APPEND collbench_transports transports/gloo)
list(APPEND collbench_transports transports/xla)
