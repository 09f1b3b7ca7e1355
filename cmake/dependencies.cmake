# Each library comes from the system if it is there, and is otherwise fetched at a pinned version.

include(FetchContent)

function(collbench_need name least_version repository tag)
  FetchContent_Declare(${name}
    GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ${ARGV4}
    SYSTEM
    FIND_PACKAGE_ARGS ${least_version} CONFIG GLOBAL)
  FetchContent_MakeAvailable(${name})
endfunction()

set(BENCHMARK_ENABLE_TESTING OFF CACHE BOOL "")
set(BENCHMARK_ENABLE_INSTALL OFF CACHE BOOL "")
set(BENCHMARK_ENABLE_WERROR OFF CACHE BOOL "")
set(INSTALL_GTEST OFF CACHE BOOL "")

find_package(Threads REQUIRED)
collbench_need(fmt 9 fmtlib/fmt 9.1.0 ON)
collbench_need(CLI11 2.1 CLIUtils/CLI11 v2.1.2 ON)
collbench_need(nlohmann_json 3.10 nlohmann/json v3.11.2 ON)
collbench_need(tomlplusplus 3.3 marzer/tomlplusplus v3.3.0 ON)
collbench_need(benchmark 1.6 google/benchmark v1.7.1 ON)

# Asio is only headers, and has no CMake package.
find_path(COLLBENCH_ASIO_INCLUDE asio/io_context.hpp)
if(NOT COLLBENCH_ASIO_INCLUDE)
  FetchContent_Declare(asio
    GIT_REPOSITORY https://github.com/chriskohlhoff/asio.git GIT_TAG asio-1-30-2 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(asio)
  set(COLLBENCH_ASIO_INCLUDE ${asio_SOURCE_DIR}/asio/include)
endif()
add_library(collbench_asio INTERFACE)
target_include_directories(collbench_asio SYSTEM INTERFACE ${COLLBENCH_ASIO_INCLUDE})

# The zlib that systems have has no CMake package, and its own build names no ZLIB::ZLIB.
find_package(ZLIB)
if(NOT ZLIB_FOUND)
  set(ZLIB_BUILD_EXAMPLES OFF CACHE BOOL "")
  set(SKIP_INSTALL_ALL ON)
  FetchContent_Declare(zlib
    GIT_REPOSITORY https://github.com/madler/zlib.git GIT_TAG v1.3.1 GIT_SHALLOW ON SYSTEM)
  FetchContent_MakeAvailable(zlib)
  add_library(ZLIB::ZLIB ALIAS zlibstatic)
endif()

if(COLLBENCH_TESTS)
  collbench_need(GTest 1.11 google/googletest release-1.12.1 ON)
  collbench_need(rapidcheck "" emil-e/rapidcheck ff6af6fc683159deb51c543b065eba14dfcf329b OFF)
endif()
