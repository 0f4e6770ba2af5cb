voxmill_add_layer(io)

find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
find_library(BLOSC_LIBRARY blosc REQUIRED)
find_path(BLOSC_INCLUDE_DIR blosc.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h REQUIRED)
# Debian's package configuration for nifti_clib names files that it does not install.
find_library(NIFTI_LIBRARY nifti2 REQUIRED)
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)

target_include_directories(voxmill SYSTEM PRIVATE
  ${BLOSC_INCLUDE_DIR} ${ISAL_INCLUDE_DIR} ${NIFTI_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR})
target_link_libraries(voxmill PRIVATE PNG::PNG pugixml::pugixml TIFF::TIFF ZLIB::ZLIB
  ${BLOSC_LIBRARY} ${ISAL_LIBRARY} ${NIFTI_LIBRARY} ${ZSTD_LIBRARY})
