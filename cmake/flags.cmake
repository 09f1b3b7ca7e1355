# What every target of the project is compiled with.

add_library(collbench_flags INTERFACE)
target_include_directories(collbench_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(collbench_flags INTERFACE fmt::fmt)

# Without -fno-trapping-math, loops that choose between floats do not vectorise.
set(cxx_flags -Wall -Wextra -Wpedantic -Wshadow -fno-trapping-math)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ 12 reports these inside fmt and the standard library, where they are false.
  list(APPEND cxx_flags -Wno-stringop-overflow -Wno-restrict)
endif()
if(COLLBENCH_STRICT)
  list(APPEND cxx_flags -Werror)
endif()
if(COLLBENCH_SANITIZE)
  # Modules are preloaded into mpirun too, which has no sanitizer's runtime.
  set(is_module $<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>)
  set(sanitize $<$<NOT:${is_module}>:-fsanitize=${COLLBENCH_SANITIZE}>)
  list(APPEND cxx_flags ${sanitize} -fno-sanitize-recover=all)
  target_link_options(collbench_flags INTERFACE ${sanitize})
endif()
target_compile_options(collbench_flags INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>")
