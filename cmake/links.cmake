# Links that take the place of nccl-tests' programs, in a folder of their own.

set(collbench_links "")
foreach(name IN ITEMS all_reduce all_gather reduce_scatter alltoall alltoallv gather scatter
                      broadcast reduce sendrecv hypercube)
  list(APPEND collbench_links ${name}_perf ${name}_perf_mpi)
endforeach()

function(collbench_make_links folder target)
  file(MAKE_DIRECTORY ${folder})
  foreach(link IN LISTS collbench_links)
    file(CREATE_LINK ${target} ${folder}/${link} SYMBOLIC)
  endforeach()
endfunction()

collbench_make_links(${PROJECT_BINARY_DIR}/nccl-tests ../collbench)
