# Defines collbench_gpu: the CUDA device and its kernels, or the stub that says they are missing.

add_library(collbench_gpu INTERFACE)

if(COLLBENCH_CUDA)
  # Toolkits are often installed without being put on PATH.
  find_program(COLLBENCH_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin
               PATHS /usr/local/cuda)
  if(COLLBENCH_NVCC AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(ENV{CUDACXX} ${COLLBENCH_NVCC})
  endif()
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(COLLBENCH_CUDA AND CMAKE_CUDA_COMPILER)
  set(architectures_chosen ${CMAKE_CUDA_ARCHITECTURES} $ENV{CUDAARCHS})
  enable_language(CUDA)
  # Left set, it would follow CMAKE_CXX_STANDARD; see the kernels' flags below.
  set(CMAKE_CUDA_STANDARD_DEFAULT "")
endif()

if(NOT CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  if(COLLBENCH_CUDA AND NOT COLLBENCH_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "COLLBENCH_CUDA is on, but no working nvcc of CUDA 12 or later was found")
  endif()
  message(NOTICE "collbench: left out CUDA (no working nvcc 12 or later, or turned off); the nccl "
                 "transport needs it")
  target_sources(collbench_gpu INTERFACE ${PROJECT_SOURCE_DIR}/kernels/cuda/absent.cpp)
  return()
endif()

find_package(CUDAToolkit REQUIRED)
message(STATUS "collbench: with CUDA ${CMAKE_CUDA_COMPILER_VERSION}")
if(NOT architectures_chosen)
  # CMake would compile the source once for each architecture; see the kernels' flags below.
  set(CMAKE_CUDA_ARCHITECTURES OFF CACHE STRING "CUDA architectures; OFF is every generation" FORCE)
endif()

add_library(collbench_cuda_device OBJECT kernels/cuda/cuda_device.cpp)
target_link_libraries(collbench_cuda_device PRIVATE collbench_flags)
target_include_directories(collbench_cuda_device SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

add_library(collbench_cuda_kernels OBJECT kernels/cuda/kernels.cu)
target_include_directories(collbench_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR})
# The standard is a plain flag, as CMake before 3.25.2 does not know that nvcc has C++20.
target_compile_options(collbench_cuda_kernels PRIVATE
  -std=c++20 --expt-relaxed-constexpr --threads=2 -Xptxas=--warn-on-spills
  $<$<BOOL:${COLLBENCH_STRICT}>:--Werror=all-warnings -Xptxas=--warning-as-error>)
if(NOT CMAKE_CUDA_ARCHITECTURES)
  # One PTX, kept for generations to come and assembled for each that the toolkit knows, as a driver
  # older than the toolkit cannot assemble it.
  set(codes compute_75,sm_75,sm_80,sm_90)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
    string(APPEND codes ,sm_100,sm_120)
  endif()
  target_compile_options(collbench_cuda_kernels PRIVATE
    --gpu-architecture=compute_75 --gpu-code=${codes})
endif()

target_sources(collbench_gpu INTERFACE
  $<TARGET_OBJECTS:collbench_cuda_device> $<TARGET_OBJECTS:collbench_cuda_kernels>)
target_link_libraries(collbench_gpu INTERFACE CUDA::cudart_static)
