cmake_minimum_required(VERSION 3.25)
project(collbench VERSION 0.1.0 LANGUAGES CXX)

set(COLLBENCH_MPI AUTO CACHE STRING "Find an MPI to prefer and to test with: AUTO, ON or OFF")
set(COLLBENCH_GLOO AUTO CACHE STRING "Build the gloo transport: AUTO, ON or OFF")
set(COLLBENCH_CUDA AUTO CACHE STRING "Build the CUDA kernels: AUTO, ON or OFF")
set(COLLBENCH_SANITIZE "" CACHE STRING "A value for -fsanitize")
set(COLLBENCH_UNITY TOP CACHE STRING "A compiled unit is a top folder (TOP), folder (ON) or file (OFF)")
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
include(cmake/transports.cmake)
include(transports/table.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  base/*.cpp kernels/*.cpp transports/*.cpp reports/*.cpp verify/*.cpp cli/*.cpp)
list(JOIN collbench_transports "/|" transport_folders)
list(FILTER sources EXCLUDE REGEX "^(cli/main.cpp|kernels/cuda/|${transport_folders}/)")

# What runs during or between timed calls. Only this gains from full optimisation.
set(timed_sources ${sources})
list(FILTER timed_sources INCLUDE REGEX "^(kernels|verify/(check|run)|transports/(call|control/thread))")
add_library(collbench_timed OBJECT ${timed_sources})
foreach(folder IN LISTS collbench_transports)
  collbench_compile_transport(collbench_timed ${folder})
endforeach()
target_link_libraries(collbench_timed PRIVATE collbench_flags benchmark::benchmark)
collbench_compile_by_folder(collbench_timed)

# Everything but main, the table of transports and the CUDA parts, which the tests swap for others.
list(REMOVE_ITEM sources ${timed_sources})
add_library(collbench_core STATIC ${sources})
set(light_optimisation -O1)
if(COLLBENCH_SANITIZE AND NOT COLLBENCH_SANITIZE MATCHES fuzzer)
  # Optimising instrumented code takes longer than the tests would gain.
  set(light_optimisation -O0)
endif()
target_compile_options(collbench_core PRIVATE $<$<CONFIG:Release>:${light_optimisation}>)
target_compile_definitions(collbench_core PRIVATE COLLBENCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(collbench_core
  PUBLIC collbench_flags Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE collbench_timed CLI11::CLI11 nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus
    collbench_asio ZLIB::ZLIB)
collbench_compile_by_folder(collbench_core)

collbench_transport_table(collbench_table ${collbench_transports})
include(cmake/cuda.cmake)

add_executable(collbench cli/main.cpp)
target_link_libraries(collbench PRIVATE collbench_table collbench_gpu)

include(cmake/links.cmake)
include(cmake/install.cmake)

add_executable(channel-cost EXCLUDE_FROM_ALL benchmarks/channel_cost.cpp)
target_link_libraries(channel-cost PRIVATE collbench_table collbench_gpu)
add_executable(simulated-health EXCLUDE_FROM_ALL benchmarks/simulated_health.cpp)
target_link_libraries(simulated-health PRIVATE collbench_table collbench_gpu)
add_executable(bare-xla EXCLUDE_FROM_ALL benchmarks/bare_xla.cpp)
target_link_libraries(bare-xla PRIVATE collbench_table collbench_gpu)
if(TARGET MPI::MPI_CXX)
  add_executable(bare-loop EXCLUDE_FROM_ALL benchmarks/bare_loop.cpp)
  add_library(slow-mpi MODULE EXCLUDE_FROM_ALL benchmarks/slow_mpi.cpp)
  foreach(program IN ITEMS bare-loop slow-mpi)
    target_link_libraries(${program} PRIVATE collbench_flags MPI::MPI_CXX)
  endforeach()
endif()

if(TARGET gloo)
  add_executable(bare-gloo EXCLUDE_FROM_ALL benchmarks/bare_gloo.cpp)
  target_link_libraries(bare-gloo PRIVATE collbench_flags gloo Threads::Threads)
endif()

if(COLLBENCH_SANITIZE MATCHES fuzzer)
  add_executable(fuzz-parsers tests/fuzz/parsers.cpp)
  target_link_libraries(fuzz-parsers PRIVATE collbench_table collbench_gpu -fsanitize=fuzzer)
endif()

if(COLLBENCH_TESTS)
  add_subdirectory(tests)
endif()
