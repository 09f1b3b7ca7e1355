cmake_minimum_required(VERSION 3.25)
project(collbench VERSION 0.1.0 LANGUAGES CXX)

set(COLLBENCH_MPI AUTO CACHE STRING "Build the mpi transport: AUTO, ON or OFF")
set(COLLBENCH_CUDA AUTO CACHE STRING "Build the CUDA kernels: AUTO, ON or OFF")
set(COLLBENCH_SANITIZE "" CACHE STRING "A value for -fsanitize")
set(COLLBENCH_UNITY ON CACHE STRING "A compiled unit is a folder (ON), top folder (TOP) or file (OFF)")
option(COLLBENCH_TESTS "Build the tests" OFF)
option(COLLBENCH_STRICT "Treat warnings and register spills as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/dependencies.cmake)
include(cmake/flags.cmake)
include(cmake/unity.cmake)

# Everything but main and the CUDA parts, which the tests swap for stand-ins.
add_library(collbench_core STATIC)
foreach(folder IN ITEMS base kernels transports reports verify cli)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(kernels/cuda/[^/]*|transports/mpi/[^/]*|cli/main.cpp)$")
  target_sources(collbench_core PRIVATE ${sources})
endforeach()
target_link_libraries(collbench_core
  PUBLIC collbench_flags Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json benchmark::benchmark tomlplusplus::tomlplusplus
    collbench_asio)
set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS COLLBENCH_VERSION="${PROJECT_VERSION}")

include(cmake/mpi.cmake)
include(cmake/cuda.cmake)
collbench_compile_by_folder(collbench_core)

add_executable(collbench cli/main.cpp)
target_link_libraries(collbench PRIVATE collbench_core collbench_gpu)

include(cmake/links.cmake)
include(cmake/install.cmake)

add_executable(channel-cost EXCLUDE_FROM_ALL benchmarks/channel_cost.cpp)
target_link_libraries(channel-cost PRIVATE collbench_core)
if(MPI_CXX_FOUND)
  add_executable(bare-loop EXCLUDE_FROM_ALL benchmarks/bare_loop.cpp)
  add_library(slow-mpi MODULE EXCLUDE_FROM_ALL benchmarks/slow_mpi.cpp)
  foreach(program IN ITEMS bare-loop slow-mpi)
    target_link_libraries(${program} PRIVATE collbench_flags MPI::MPI_CXX)
  endforeach()
endif()

if(COLLBENCH_SANITIZE MATCHES fuzzer)
  add_executable(fuzz-parsers tests/fuzz/parsers.cpp)
  target_link_libraries(fuzz-parsers PRIVATE collbench_core collbench_gpu -fsanitize=fuzzer)
endif()

if(COLLBENCH_TESTS)
  add_subdirectory(tests)
endif()
