# Makes a wheel of TREE, where collbench is installed already, and compiles nothing.

cmake_minimum_required(VERSION 3.25)
project(collbench_wheel LANGUAGES NONE)

install(PROGRAMS ${TREE}/bin/collbench DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT collbench)
# libexec holds only links, and a wheel would have a copy of the program for each.
file(GLOB folders ${TREE}/lib ${TREE}/share)
install(DIRECTORY ${folders} DESTINATION ${SKBUILD_DATA_DIR} USE_SOURCE_PERMISSIONS
  COMPONENT collbench)
