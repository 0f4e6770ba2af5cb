// Decodes with the build of libjpeg whose jpeglib.h is included before this file. The system's is
// the fastest for 8 bits; GDCM has one for 12 bits, and one for lossless JPEG. GDCM's own class for
// them prints their warnings, and passes damaged pixels.
#pragma once

#include <algorithm>
#include <array>
#include <csetjmp>
#include <span>

#include "io/dicom/stream.hpp"
#include "io/jpeg_damage.hpp"

namespace voxmill::io::dicom {

/// False if the stream is damaged.
/// Each file that includes this has its own copy, since the builds' types share their names.
static bool decode_jpeg(const Stream& stream, std::span<std::byte> pixels) {
  struct Errors : jpeg_error_mgr {
    std::jmp_buf escape;
  } errors{};
  jpeg_decompress_struct decoder{};
  decoder.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr from) {
    std::longjmp(static_cast<Errors*>(from->err)->escape, 1);
  };
  errors.emit_message = fail_on_damage;

  jpeg_source_mgr source{};
  source.next_input_byte = reinterpret_cast<const JOCTET*>(stream.bytes.data());
  source.bytes_in_buffer = stream.bytes.size();
  source.init_source = source.term_source = [](j_decompress_ptr /*from*/) {};
  source.resync_to_restart = jpeg_resync_to_restart;
  // Some writers leave out the end marker. If pixels are missing too, the decoder warns.
  source.fill_input_buffer = [](j_decompress_ptr from) -> boolean {
    static constexpr std::array<JOCTET, 2> kEnd{0xff, JPEG_EOI};
    from->src->next_input_byte = kEnd.data();
    from->src->bytes_in_buffer = kEnd.size();
    return TRUE;
  };
  source.skip_input_data = [](j_decompress_ptr from, long count) {
    const std::size_t skipped =
        std::min<std::size_t>(std::max(count, 0L), from->src->bytes_in_buffer);
    from->src->next_input_byte += skipped;
    from->src->bytes_in_buffer -= skipped;
  };

  if (setjmp(errors.escape) != 0) {
    jpeg_destroy_decompress(&decoder);
    return false;
  }
  jpeg_create_decompress(&decoder);
  decoder.src = &source;
  jpeg_read_header(&decoder, TRUE);
  decoder.jpeg_color_space = stream.becomes_rgb ? JCS_YCbCr : JCS_UNKNOWN;
  decoder.out_color_space = stream.becomes_rgb ? JCS_RGB : JCS_UNKNOWN;
  jpeg_start_decompress(&decoder);
  const std::size_t row_bytes = sizeof(JSAMPLE) * decoder.output_width * decoder.output_components;
  const bool fits = row_bytes * decoder.output_height == pixels.size();
  while (fits && decoder.output_scanline < decoder.output_height) {
    auto* row = reinterpret_cast<JSAMPLE*>(&pixels[row_bytes * decoder.output_scanline]);
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  jpeg_destroy_decompress(&decoder);
  return fits;
}

}  // namespace voxmill::io::dicom
