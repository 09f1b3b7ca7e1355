# Adds the mpi transport to `target`, or the stub that says it is missing.

set(MPI_CXX_SKIP_MPICXX ON)
if(COLLBENCH_MPI STREQUAL AUTO)
  find_package(MPI QUIET COMPONENTS CXX)
elseif(COLLBENCH_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()

target_sources(${target} PRIVATE ${folder}/descriptor.cpp)
target_compile_definitions(${target} PRIVATE COLLBENCH_MPIEXEC="${MPIEXEC_EXECUTABLE}")
if(NOT MPI_CXX_FOUND)
  message(NOTICE "collbench: left out MPI (not found, or turned off); install it and rebuild to "
                 "get the mpi transport and NCCL across hosts")
  target_sources(${target} PRIVATE ${folder}/absent.cpp)
  return()
endif()

message(STATUS "collbench: with MPI from ${MPI_CXX_COMPILER}")
# A target of its own, as MPI's include folder may shadow system headers: conda's has an iconv.h.
file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(absent|descriptor).cpp$")
add_library(collbench_mpi OBJECT ${sources})
target_link_libraries(collbench_mpi PRIVATE collbench_flags MPI::MPI_CXX)
collbench_compile_by_folder(collbench_mpi)
target_sources(${target} INTERFACE $<TARGET_OBJECTS:collbench_mpi>)
target_link_libraries(${target} INTERFACE collbench_mpi)
