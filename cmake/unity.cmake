# A target's files in one folder compile as one unit, as most of a build's time goes on library
# headers. TOP joins sub-folders too: that is less work in all, but uses fewer cores and redoes more
# after an edit. Names private to a file must differ within its top folder.

function(collbench_compile_by_folder target)
  if(NOT COLLBENCH_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    if(COLLBENCH_UNITY STREQUAL TOP)
      string(REGEX REPLACE "/.*" "" folder ${folder})
    endif()
    string(REPLACE / _ group ${folder})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
