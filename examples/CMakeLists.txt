# NAME.cpp becomes bin/voxmill_NAME. The tests run the examples, so they are then part of `all`.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(voxmill_${name} ${source})
  target_link_libraries(voxmill_${name} PRIVATE voxmill)
  set_target_properties(voxmill_${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin BUILD_RPATH_USE_ORIGIN ON
    EXCLUDE_FROM_ALL $<NOT:$<BOOL:${VOXMILL_TESTS}>>)
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/voxmill_kernels.cmake)
voxmill_add_kernel(voxmill_kernel kernel.cl)
