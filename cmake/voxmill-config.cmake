# Read by find_package(voxmill). The library's own dependencies are private, so none is looked for.
include(${CMAKE_CURRENT_LIST_DIR}/voxmill-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/voxmill_kernels.cmake)
