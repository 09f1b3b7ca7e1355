# Adds the mpi transport to collbench_core, or the stub that says it is missing.

set(MPI_CXX_SKIP_MPICXX ON)
if(COLLBENCH_MPI STREQUAL AUTO)
  find_package(MPI QUIET COMPONENTS CXX)
elseif(COLLBENCH_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()

if(NOT MPI_CXX_FOUND)
  message(NOTICE "collbench: left out MPI (not found, or turned off); install it and rebuild to "
                 "get the mpi transport and NCCL across hosts")
  target_sources(collbench_core PRIVATE transports/mpi/absent.cpp)
  return()
endif()

message(STATUS "collbench: with MPI from ${MPI_CXX_COMPILER}")
# A target of its own, as MPI's include folder may shadow system headers: conda's has an iconv.h.
add_library(collbench_mpi OBJECT
  transports/mpi/mpi_transport.cpp transports/mpi/operation.cpp transports/mpi/reductions.cpp
  transports/mpi/session.cpp)
target_link_libraries(collbench_mpi PRIVATE collbench_flags MPI::MPI_CXX)
collbench_compile_by_folder(collbench_mpi)
target_link_libraries(collbench_core PRIVATE collbench_mpi)
set_source_files_properties(transports/mpi/session.cpp PROPERTIES
  COMPILE_DEFINITIONS COLLBENCH_MPIEXEC="${MPIEXEC_EXECUTABLE}")
