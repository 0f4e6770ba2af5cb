# What `cmake --install` installs. The Python package is the component `python` (see src/python),
# which is installed only when it is named.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(configuration ${CMAKE_INSTALL_LIBDIR}/cmake/voxmill)

# In the Python package, the library lies beside the program.
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(voxmill_cli PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/${to_library}")

install(TARGETS voxmill_cli)
install(TARGETS ${VOXMILL_MODULES} DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS voxmill EXPORT voxmill-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/voxmill TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

install(EXPORT voxmill-targets NAMESPACE voxmill:: DESTINATION ${configuration})
write_basic_package_version_file(voxmill-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/voxmill-config.cmake ${CMAKE_CURRENT_LIST_DIR}/voxmill_kernels.cmake
  ${PROJECT_BINARY_DIR}/voxmill-config-version.cmake DESTINATION ${configuration})
