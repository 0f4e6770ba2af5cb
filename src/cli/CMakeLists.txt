find_package(CLI11 REQUIRED)

# All but main.cpp, so that a fuzzer can link the parser.
add_library(voxmill_commands OBJECT
  help.cpp levels.cpp monitor.cpp parse.cpp pipeline.cpp progress.cpp report.cpp streaming.cpp)
target_include_directories(voxmill_commands PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(voxmill_commands PUBLIC voxmill fmt::fmt)

add_executable(voxmill_cli main.cpp)
target_compile_definitions(voxmill_cli PRIVATE VOXMILL_VERSION="${PROJECT_VERSION}")
target_link_libraries(voxmill_cli PRIVATE voxmill_commands CLI11::CLI11)
# Relative search paths, so that a build folder still works after it is moved.
set_target_properties(voxmill_cli PROPERTIES
  OUTPUT_NAME voxmill RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin BUILD_RPATH_USE_ORIGIN ON)

# A wheel has its own layout; see src/python.
if(NOT SKBUILD)
  include(GNUInstallDirs)
  set_target_properties(voxmill_cli PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
  install(TARGETS voxmill_cli)
  install(TARGETS voxmill EXPORT voxmill-config INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT voxmill-config NAMESPACE voxmill:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/voxmill)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/voxmill TYPE INCLUDE)
endif()
