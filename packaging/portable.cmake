# The first cache of scripts/package, which has put the tools and libraries beside the build folder.

function(setting name)
  set(${name} "${ARGN}" CACHE STRING "" FORCE)
endfunction()

cmake_path(GET CMAKE_BINARY_DIR PARENT_PATH work)
cmake_path(GET work FILENAME arch)
set(tools ${work}/tools)
set(debian ${work}/debian)

# Even for this machine's own processor it is a cross build, which sees none of its libraries.
setting(CMAKE_SYSTEM_NAME Linux)
setting(CMAKE_SYSTEM_PROCESSOR ${arch})
setting(CMAKE_SYSROOT ${tools}/${arch}-conda-linux-gnu/sysroot)
setting(CMAKE_FIND_ROOT_PATH ${debian} ${tools})
foreach(kind IN ITEMS INCLUDE LIBRARY PACKAGE)
  setting(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
setting(CMAKE_CXX_COMPILER ${tools}/bin/${arch}-conda-linux-gnu-g++)
setting(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
setting(CMAKE_CUDA_COMPILER ${tools}/bin/nvcc)
# The program would remember where this machine has its MPI.
setting(COLLBENCH_MPI OFF)
setting(COLLBENCH_CUDA ON)
if(arch STREQUAL aarch64)
  setting(CUDA_cudart_static_LIBRARY ${tools}/targets/sbsa-linux/lib/libcudart_static.a)
endif()

setting(FETCHCONTENT_FULLY_DISCONNECTED ON)
setting(FETCHCONTENT_SOURCE_DIR_FMT ${debian}/fmtlib)
setting(FETCHCONTENT_SOURCE_DIR_BENCHMARK ${debian}/benchmark)
setting(ZLIB_LIBRARY ${debian}/usr/lib/${arch}-linux-gnu/libz.a)
setting(COLLBENCH_LICENCES ${work}/licences)
# Google Benchmark would find these out by running programs, which a cross build cannot.
foreach(feature IN ITEMS STD_REGEX POSIX_REGEX STEADY_CLOCK)
  setting(HAVE_${feature} ON)
endforeach()

setting(CMAKE_CXX_FLAGS -ffile-prefix-map=${CMAKE_SOURCE_DIR}/=)
setting(CMAKE_CUDA_FLAGS -Xcompiler=${CMAKE_CXX_FLAGS})
setting(CMAKE_EXE_LINKER_FLAGS "-static-libstdc++ -static-libgcc")
setting(CMAKE_SKIP_RPATH ON)
