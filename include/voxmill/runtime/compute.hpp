// Running lazy images.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "voxmill/core/buffer.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill {

/// Starts to compute the images together, so that what they share runs once, and returns them
/// without waiting. They keep their pixels in place of their recipes: on the device if the budget
/// has room, else on the host or on disk. A failure is thrown by their next use, or by
/// `synchronize`.
std::vector<Image> compute(std::span<const Image> images);
Image compute(const Image& image);

/// Where an image's pixels go.
struct Output {
  Image image;
  /// Without one, the image keeps them.
  std::shared_ptr<graph::Sink> sink;
};

/// Computes the images together and waits. The sinks are finished once all have had their pixels.
void compute_into(std::span<const Output> outputs);

/// Cancels what `compute` started and has not finished, and waits for it to stop.
void cancel_computing();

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

/// What computing the images would take: devices, passes, tiles, transfers and peak memory.
std::string explain(std::span<const Output> outputs);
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
