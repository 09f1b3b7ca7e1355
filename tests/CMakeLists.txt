file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
set(COLLBENCH_UNIT_TESTS "." CACHE STRING "Build the unit tests whose files match this")
list(FILTER unit_sources INCLUDE REGEX "${COLLBENCH_UNIT_TESTS}")
add_executable(unit-tests ${unit_sources})
target_link_libraries(unit-tests PRIVATE collbench_table GTest::gtest GTest::gmock rapidcheck)
target_compile_options(unit-tests PRIVATE ${light_optimisation})
collbench_compile_by_folder(unit-tests)

# Only the fuzz preset can link it. This keeps it compiling.
add_library(fuzz-entry OBJECT fuzz/parsers.cpp)
target_link_libraries(fuzz-entry PRIVATE collbench_flags nlohmann_json::nlohmann_json)

# collbench with one more transport, added as any other would be.
list(APPEND collbench_transports tests/relay)
collbench_transport_table(extended_table ${collbench_transports})
add_executable(collbench-extended ../cli/main.cpp ../kernels/cuda/absent.cpp)
collbench_compile_transport(collbench-extended tests/relay)
target_link_libraries(collbench-extended PRIVATE extended_table)

if(TARGET MPI::MPI_CXX)
  foreach(layer IN ITEMS algorithm awkward corrupt)
    add_library(${layer}-mpi MODULE faults/${layer}_mpi.cpp)
    target_link_libraries(${layer}-mpi PRIVATE collbench_flags MPI::MPI_CXX)
  endforeach()
  add_executable(mpi-abi mpi_abi/check.cpp)
  target_link_libraries(mpi-abi PRIVATE collbench_flags MPI::MPI_CXX)
endif()

if(NOT TARGET collbench_cuda_device)
  target_link_libraries(unit-tests PRIVATE collbench_gpu)
  return()
endif()

# The product's own CUDA host code and kernels, over a stand-in runtime.
add_library(standin-cuda SHARED standin/cuda_memory.cpp standin/cuda_runtime.cpp)
target_link_libraries(standin-cuda PUBLIC collbench_flags)
target_include_directories(standin-cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})

add_library(standin-kernels OBJECT standin/kernels_on_host.cpp)
target_link_libraries(standin-kernels PRIVATE standin-cuda)
target_compile_options(standin-kernels PRIVATE -O1 -fno-strict-aliasing)

add_executable(collbench-standin ../cli/main.cpp)
foreach(program IN ITEMS collbench-standin unit-tests)
  target_link_libraries(${program} PRIVATE
    collbench_cuda_device standin-kernels standin-cuda collbench_table)
endforeach()

# It lies where the program's run path leads, so that no real NVML is asked about a stand-in GPU.
add_library(standin-nvml SHARED standin/nvml.cpp)
target_link_libraries(standin-nvml PRIVATE standin-cuda)
set_target_properties(standin-nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
add_dependencies(collbench-standin standin-nvml)

# Built against NCCL's real header, so that it also tests the product's own declarations.
find_path(COLLBENCH_NCCL_INCLUDE nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT COLLBENCH_NCCL_INCLUDE)
  message(NOTICE "collbench: left out the stand-in NCCL and its tests, as nccl.h was not found")
  return()
endif()
add_library(standin-nccl-common OBJECT standin/nccl_algorithms.cpp standin/nccl_calls.cpp
  standin/nccl_comm.cpp standin/nccl_memory.cpp)
set_target_properties(standin-nccl-common PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(standin-nccl-common PUBLIC standin-cuda)
target_include_directories(standin-nccl-common SYSTEM PUBLIC ${COLLBENCH_NCCL_INCLUDE})
foreach(age IN ITEMS old new)
  add_library(standin-nccl-${age} SHARED standin/nccl_${age}.cpp)
  target_link_libraries(standin-nccl-${age} PRIVATE standin-nccl-common)
  set_target_properties(standin-nccl-${age} PROPERTIES
    OUTPUT_NAME nccl SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY nccl-${age})
endforeach()
