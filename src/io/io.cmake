voxmill_add_layer(io)

find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h REQUIRED)
# Debian's package configuration for nifti_clib names files that it does not install.
find_library(NIFTI_LIBRARY nifti2 REQUIRED)
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)

target_include_directories(voxmill SYSTEM PRIVATE ${ISAL_INCLUDE_DIR} ${NIFTI_INCLUDE_DIR})
target_link_libraries(voxmill PRIVATE PNG::PNG ZLIB::ZLIB ${ISAL_LIBRARY} ${NIFTI_LIBRARY})
