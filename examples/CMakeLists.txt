add_executable(voxmill_phantom phantom.cpp)
target_link_libraries(voxmill_phantom PRIVATE voxmill)
set_target_properties(voxmill_phantom PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin BUILD_RPATH_USE_ORIGIN ON)
