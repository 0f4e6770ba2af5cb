find_package(hwy REQUIRED)
voxmill_add_layer(backends/cpu)
target_link_libraries(voxmill PRIVATE hwy::hwy)

# Neither option changes a result. Without them loops that round, take roots or choose between
# floats are not vectorised.
file(GLOB kernels CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/simd/*.cpp)
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")

# Packing two positions into a vector reloads them just after they were stored, and that waits for
# all the stores of the row before.
file(GLOB drivers CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
set_source_files_properties(${drivers} PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
