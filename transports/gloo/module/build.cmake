# Builds Gloo's `sources` as a module, and adds to `target` only what loads it.

list(REMOVE_ITEM sources ${folder}/descriptor.cpp)
add_library(collbench_gloo MODULE ${sources} ${folder}/module/entry.cpp)
target_link_libraries(collbench_gloo PRIVATE collbench_flags gloo)
# Hidden, so that the module's open_transport is not taken for the program's.
set_target_properties(collbench_gloo PROPERTIES
  PREFIX "" OUTPUT_NAME gloo CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON)
target_link_options(collbench_gloo PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(fmt PROPERTIES POSITION_INDEPENDENT_CODE ON)
install(TARGETS collbench_gloo DESTINATION lib/collbench COMPONENT collbench)

target_sources(${target} PRIVATE ${folder}/descriptor.cpp ${folder}/module/loader.cpp)
target_link_options(${target} INTERFACE LINKER:--dynamic-list=${folder}/module/exports.list)
