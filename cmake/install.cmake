if(SKBUILD)
  # pip is building a wheel, whose folders it will move into an environment.
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(CMAKE_INSTALL_DATAROOTDIR ${SKBUILD_DATA_DIR}/share)
endif()
include(GNUInstallDirs)

# A site's own libraries are seldom on the loader's path.
set_target_properties(collbench PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS collbench COMPONENT collbench)

# Off the PATH, so that they shadow nothing until a script is pointed at them. A wheel has no links.
if(NOT SKBUILD)
  set(links ${CMAKE_INSTALL_LIBEXECDIR}/collbench/nccl-tests)
  file(RELATIVE_PATH program /prefix/${links} /prefix/${CMAKE_INSTALL_BINDIR}/collbench)
  collbench_make_links(${PROJECT_BINARY_DIR}/installed-links ${program})
  install(DIRECTORY ${PROJECT_BINARY_DIR}/installed-links/ DESTINATION ${links} COMPONENT collbench)
endif()

install(FILES docs/report.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/collbench
  COMPONENT collbench)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/collbench USE_SOURCE_PERMISSIONS
  COMPONENT collbench)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT collbench)
install(FILES README.md CONTRIBUTING.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}
  COMPONENT collbench)
install(FILES packaging/collbench.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT collbench)
install(FILES packaging/completion.bash RENAME collbench
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT collbench)
if(COLLBENCH_LICENCES)
  install(DIRECTORY ${COLLBENCH_LICENCES}/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences
    COMPONENT collbench)
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The collbench project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Times collectives over NCCL, MPI, Gloo and XLA, and checks every call")
set(CPACK_STRIP_FILES ON)
# Dependencies that were fetched have install rules of their own, which this leaves out.
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};collbench;collbench;/")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin | mpich, libgloo0")
include(CPack)
