# Adds the gloo transport to `target`, or the stub that says it is missing.

if(COLLBENCH_GLOO STREQUAL AUTO)
  find_package(Gloo QUIET CONFIG)
elseif(COLLBENCH_GLOO)
  find_package(Gloo REQUIRED CONFIG)
endif()

if(NOT Gloo_FOUND)
  message(NOTICE "collbench: left out Gloo (not found, or turned off); install libgloo-dev and "
                 "rebuild to get the gloo transport")
  target_sources(${target} PRIVATE ${folder}/absent.cpp ${folder}/descriptor.cpp)
  return()
endif()

message(STATUS "collbench: with Gloo from ${Gloo_DIR}")
file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
list(REMOVE_ITEM sources ${folder}/absent.cpp ${folder}/descriptor.cpp)
# A module, so that the program starts without libgloo. That would also bring in the system's
# libibverbs, beside which an MPI that has its own cannot load.
add_library(collbench_gloo MODULE ${sources} ${folder}/module/entry.cpp)
target_link_libraries(collbench_gloo PRIVATE collbench_flags gloo)
# Hidden, so that the module's open_transport is not taken for the program's.
set_target_properties(collbench_gloo PROPERTIES
  PREFIX "" OUTPUT_NAME gloo CXX_VISIBILITY_PRESET hidden)
target_link_options(collbench_gloo PRIVATE LINKER:--exclude-libs,ALL)
collbench_compile_by_folder(collbench_gloo)
if(TARGET fmt)
  set_target_properties(fmt PROPERTIES POSITION_INDEPENDENT_CODE ON)
endif()
set(module_folder lib/collbench)
if(SKBUILD)
  # pip would put a relative path under site-packages, where the program does not look.
  set(module_folder ${SKBUILD_DATA_DIR}/${module_folder})
endif()
install(TARGETS collbench_gloo DESTINATION ${module_folder} COMPONENT collbench)

cmake_language(DEFER CALL add_dependencies collbench collbench_gloo)
target_sources(${target} PRIVATE ${folder}/descriptor.cpp ${folder}/module/loader.cpp)
target_link_options(${target} INTERFACE LINKER:--dynamic-list=${folder}/module/exports.list)
# A program that is not installed finds the module where it was built. A package holds no such path.
set(built_module $<$<NOT:$<BOOL:${CMAKE_CROSSCOMPILING}>>:$<TARGET_FILE:collbench_gloo>>)
target_compile_definitions(${target} PRIVATE COLLBENCH_BUILT_GLOO="${built_module}")
