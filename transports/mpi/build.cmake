# Adds the mpi transport to `target`. It loads MPI at run time, so only tests and benchmarks link one.

set(MPI_CXX_SKIP_MPICXX ON)
if(COLLBENCH_MPI STREQUAL AUTO)
  find_package(MPI QUIET COMPONENTS CXX)
elseif(COLLBENCH_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()

# A site's own MPI is seldom on the loader's path, so the binary remembers its file. The system's
# default MPI needs no such help.
set(site_mpi "")
if(MPI_CXX_FOUND AND NOT MPI_CXX_COMPILER MATCHES "^(/usr)?/bin/mpi[^.]*$")
  foreach(file IN LISTS MPI_CXX_LIBRARIES)
    if(file MATCHES "/libmpi(ch)?\\.so[^/]*$")
      set(site_mpi ${file})
      message(STATUS "collbench: will look for MPI at ${site_mpi}")
    endif()
  endforeach()
endif()

file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
target_sources(${target} PRIVATE ${sources})
target_compile_definitions(${target} PRIVATE COLLBENCH_SITE_MPI="${site_mpi}")
