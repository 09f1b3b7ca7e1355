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
list(REMOVE_ITEM sources ${folder}/absent.cpp)
if(COLLBENCH_GLOO STREQUAL MODULE)
  include(${folder}/module/build.cmake)
  return()
endif()
target_sources(${target} PRIVATE ${sources})
target_link_libraries(${target} PRIVATE gloo)
