// Transfer syntaxes: how a file is encoded.
#pragma once

#include <cstdint>
#include <string_view>

namespace voxmill::io::dicom {

enum class Codec : std::uint8_t {
  /// All frames in one run of bytes.
  native,
  /// The same, with the whole data set deflated.
  deflated,
  // The others have each frame in fragments of its own.
  plain_frames,
  deflated_frames,
  rle,
  jpeg,
  jpeg_ls,
  jpeg_2000,
  unsupported
};

struct Syntax {
  Codec codec = Codec::native;
  std::string_view name = "uncompressed";
  bool may_be_lossy = false;
  bool has_big_endian_pixels = false;

  bool has_fragments() const { return codec > Codec::deflated; }
};

Syntax syntax_of(std::string_view uid);

}  // namespace voxmill::io::dicom
