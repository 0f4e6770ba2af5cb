// Running lazy images.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "voxmill/core/buffer.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

/// Computes the images together, so that what they share runs once, and keeps the results on the
/// device in place of the recipes. A GPU is not waited for. Returns the same images.
std::vector<Image> compute(std::span<const Image> images);
Image compute(const Image& image);

/// The pixels at `place`, to be read only: they may be an image's own, with any strides. The work
/// runs on the chosen device, wherever that is.
Buffer read_pixels(const Image& image, Place place = {});

/// The pixels at `place` in a dense buffer that is the caller's alone.
Buffer copy_pixels(const Image& image, Place place = {});

/// The device that the user chose or, for "auto", one that holds the image's pixels or some of
/// those that it is made from; else the host.
Place place_of(const Image& image);

/// The value of an image of one sample, such as a threshold.
double to_number(const Image& image);

/// The passes that computing the images would run, one a line, and the device.
std::string explain(std::span<const Image> images);
std::string explain(const Image& image);

/// Totals since the process began.
struct Counters {
  std::int64_t passes = 0;
  /// Samples that passes wrote or, for reductions, took in.
  std::int64_t samples = 0;
  std::int64_t bytes_uploaded = 0;
  std::int64_t bytes_downloaded = 0;
  /// GPU kernels built from source rather than found in a cache.
  std::int64_t kernels_compiled = 0;
};
Counters counters();

}  // namespace voxmill
