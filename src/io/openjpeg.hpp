#pragma once

#include <openjpeg.h>

#include <cstddef>
#include <memory>
#include <span>

#include "voxmill/core/buffer.hpp"

namespace voxmill::io {

/// A JPEG 2000 code stream or .jp2 file in memory. Nothing is printed.
class Jpeg2000 {
 public:
  /// Reads the header. `flags` are those of OpenJPEG's parameters.
  explicit Jpeg2000(std::span<const std::byte> bytes, unsigned flags = 0, int threads = 1);
  Jpeg2000(const Jpeg2000&) = delete;
  Jpeg2000& operator=(const Jpeg2000&) = delete;

  /// Null if the header is damaged. It has samples after `decode`.
  const opj_image_t* image() const { return image_.get(); }
  /// False if the stream is damaged.
  bool decode();
  /// Copies the decoded samples, or their first rows, to integers of up to 32 bits with a channel
  /// for each component. Subsampled components are repeated.
  void copy_to(const Buffer& pixels) const;

 private:
  template <class T>
  using Owned = std::unique_ptr<T, void (*)(T*)>;

  std::span<const std::byte> bytes_;
  std::size_t position_ = 0;
  Owned<opj_stream_t> stream_;
  Owned<opj_codec_t> codec_;
  Owned<opj_image_t> image_{nullptr, opj_image_destroy};
};

}  // namespace voxmill::io
