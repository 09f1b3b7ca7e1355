# A transport is a folder that defines `collbench::NAME::kDescriptor`, where NAME is the folder's.

# Adds the folder's sources to a target. A folder that needs a library has a build.cmake, which adds
# them to `target` itself.
function(collbench_compile_transport target folder)
  set(folder ${PROJECT_SOURCE_DIR}/${folder})
  if(EXISTS ${folder}/build.cmake)
    include(${folder}/build.cmake)
  else()
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
  endif()
endfunction()

# Makes the library `target`, which defines transports() as the list of these folders' descriptors.
function(collbench_transport_table target)
  foreach(folder IN LISTS ARGN)
    cmake_path(GET folder FILENAME name)
    string(APPEND declarations "namespace ${name} { extern const TransportDescriptor kDescriptor; }\n")
    string(APPEND rows "&${name}::kDescriptor, ")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/transports/table.cpp.in ${target}.cpp @ONLY)
  add_library(${target} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_link_libraries(${target} PUBLIC collbench_core)
endfunction()
