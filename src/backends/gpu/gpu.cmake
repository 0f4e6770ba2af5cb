voxmill_add_layer(backends/gpu)

find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
target_include_directories(voxmill SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
voxmill_link(voxmill xxhash.h xxhash)

# The kernel files go into the library as text.
file(GLOB kernel_files CONFIGURE_DEPENDS
  ${CMAKE_CURRENT_LIST_DIR}/kernels/*.cl ${CMAKE_CURRENT_LIST_DIR}/../*.inc
  ${PROJECT_SOURCE_DIR}/include/voxmill/kernel/*.inc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_files})
set(entries "")
foreach(path ${kernel_files})
  get_filename_component(name ${path} NAME)
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"kernel(${text})kernel\"},\n")
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/kernel_files.cpp.in kernel_files.cpp @ONLY)
target_sources(voxmill PRIVATE ${PROJECT_BINARY_DIR}/kernel_files.cpp)
