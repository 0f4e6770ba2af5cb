voxmill_add_layer(io)

find_package(BZip2 REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
target_link_libraries(voxmill PRIVATE
  BZip2::BZip2 JPEG::JPEG PNG::PNG pugixml::pugixml TIFF::TIFF ZLIB::ZLIB)

voxmill_link(voxmill blosc.h blosc)
voxmill_link(voxmill isa-l/igzip_lib.h isal)
voxmill_link(voxmill libdeflate.h deflate)
voxmill_link(voxmill lz4.h lz4)
voxmill_link(voxmill lzma.h lzma)
voxmill_link(voxmill openjpeg.h openjp2 FOLDERS openjpeg-2.5)
voxmill_link(voxmill zstd.h zstd)
# Debian's package configurations for nifti_clib and GDCM name files that are not installed.
voxmill_link(voxmill nifti2_io.h nifti2 FOLDERS nifti)

# GDCM builds its dictionaries as it is loaded, and CFITSIO brings libcurl and thirty libraries more.
voxmill_add_module(dicom gdcmReader.h gdcmMSFF gdcmDSED gdcmDICT gdcmCommon gdcmjpeg12 gdcmjpeg16
  FOLDERS gdcm-3.0 gdcm-3.2)
voxmill_add_module(fits fitsio.h cfitsio FOLDERS cfitsio)
